KAFKA_URL: broker-1.example.com:9092
WAREHOUSE_URL: postgres://wormhole@warehouse.example.com:5432
