# The least that lets Limbo name who deleted an object and who removed its finalizers. The first rule that fits wins.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
omitManagedFields: true
rules:
  - level: None
    verbs: [get, list, watch]
  - level: None
    resources:
      - {group: "", resources: [events, nodes/status, pods/status, pods/binding, serviceaccounts/token]}
      - {group: apps, resources: ["*/status"]}
      - {group: batch, resources: ["*/status"]}
      - {group: events.k8s.io}
      - {group: authentication.k8s.io}
      - {group: authorization.k8s.io}
  - level: None
    verbs: [update, patch]
    resources:
      - {group: coordination.k8s.io}
  # Their bodies are their data, which even the reply to a deletion holds.
  - level: Metadata
    resources:
      - {group: "", resources: [secrets, configmaps]}
  # Bodies show finalizers, owners and dry runs.
  - level: RequestResponse
    verbs: [create, update, patch, delete, deletecollection]
