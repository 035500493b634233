# For kube-apiserver's --audit-webhook-config-file. Put in your own host and cluster name.
apiVersion: v1
kind: Config
current-context: limbo
contexts:
  - name: limbo
    context: {cluster: limbo, user: api-server}
clusters:
  - name: limbo
    cluster:
      # Over plain http the API server leaves its token out.
      server: https://limbo.example.test/api/v1/clusters/prod/audit
      certificate-authority: limbo-ca.crt
users:
  - name: api-server
    user:
      tokenFile: limbo-token
