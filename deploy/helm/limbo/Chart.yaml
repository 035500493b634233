apiVersion: v2
name: limbo
description: A flight recorder for Kubernetes object lifecycles
type: application
version: 0.1.0
appVersion: 0.1.0
