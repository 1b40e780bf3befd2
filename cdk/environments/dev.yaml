# A first try, in the deployer's account and region. It creates a VPC and a Kafka cluster,
# which cost about 580 USD a month while they exist, even when idle.
name: dev
retainData: false
kafka:
  type: msk-serverless
streams:
  - { name: main, topics: [app] }
