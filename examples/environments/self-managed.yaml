name: staging
account: "111122223333"
region: us-east-1
network: # where the functions run, to reach a private database
  subnetIds: [subnet-0123456789abcdef0]
  securityGroupIds: [sg-0123456789abcdef0]
  hasRoutes: true # the subnets have a NAT gateway
kafka:
  type: self-managed
  bootstrapServers: [kafka-1.example.com:9096, kafka-2.example.com:9096]
  authentication: scram-512
  secretArn: arn:aws:secretsmanager:us-east-1:111122223333:secret:kafka-AbCdEf
  network: # where Lambda's pollers run, to reach private brokers
    subnetIds: [subnet-0123456789abcdef0]
    securityGroupIds: [sg-0123456789abcdef0]
streams:
  - { name: main, topics: [shop, crm], memoryMb: 1769 }
