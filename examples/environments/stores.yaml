# Flows that write to AWS stores. The account, the ids and the ARNs are placeholders.
name: stores
account: "111122223333"
region: us-east-1
retainData: true
network:
  subnetIds: [subnet-0123456789abcdef0, subnet-0123456789abcdef1] # private, one in each zone
  securityGroupIds: [sg-0123456789abcdef0]
  # If the subnets already have NAT or endpoints, replace this with "hasRoutes: true".
  endpoints:
    vpcId: vpc-0123456789abcdef0
    vpcCidr: 10.0.0.0/16
    routeTableIds: [rtb-0123456789abcdef0]
kafka:
  type: msk
  clusterArn: arn:aws:kafka:us-east-1:111122223333:cluster/example/00000000-0000-0000-0000-000000000000-1
  authentication: iam
streams:
  - { name: main, topics: [app], memoryMb: 1769, batchWindowSeconds: 5 }
stores:
  dynamodb:
    - { table: balances, access: write }
    - { table: rates, access: read }
  s3:
    - bucket: example-lake
      folders: [orders]
      keyArn: arn:aws:kms:us-east-1:111122223333:key/00000000-0000-0000-0000-000000000000
  opensearch:
    - domainArn: arn:aws:es:us-east-1:111122223333:domain/search
    - collectionArn: arn:aws:aoss:us-east-1:111122223333:collection/0123456789abcdefghij
  msk:
    - topics: [orders-clean, "audit-*"]
  glue:
    - { registry: shop, access: write }
  viewState: { maxCapacity: 8, pauseAfterMinutes: 10 } # an Aurora cluster, for views whose sink is not Postgres
