name: dev
retainData: false
kafka:
  type: msk
  # A placeholder. Put your cluster's ARN here before deploying.
  clusterArn: arn:aws:kafka:us-east-1:111122223333:cluster/example/00000000-0000-0000-0000-000000000000-1
  authentication: iam
streams:
  - { name: main, topics: [app] }
