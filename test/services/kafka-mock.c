/* Runs librdkafka's mock cluster on a free loopback port, prints its address, and stops when its input closes. */
#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>
#include <stdio.h>

int main(void) {
  char error[256];
  rd_kafka_t *client = rd_kafka_new(RD_KAFKA_PRODUCER, NULL, error, sizeof error);
  if (!client) {
    fprintf(stderr, "%s\n", error);
    return 1;
  }
  rd_kafka_mock_cluster_t *cluster = rd_kafka_mock_cluster_new(client, 1);
  /* Its metadata names broker 0 as the controller, and kafkajs insists that it exists. */
  rd_kafka_mock_broker_add(cluster, 0);
  rd_kafka_mock_group_initial_rebalance_delay_ms(cluster, 0);
  puts(rd_kafka_mock_cluster_bootstraps(cluster));
  fflush(stdout);

  while (getchar() != EOF) {
  }
  return 0;
}
