import java.io.BufferedReader;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * Stands for Lambda's poller of one partition, with no batching window. Given a topic, it writes what has come as
 * an event, prints the file's name, and waits for "next". After "stop", it prints "stopped" and waits for a topic.
 */
public class Poller {
  private static final int EVENT_BYTES = 6 << 20;
  private static final int EVENT_RECORDS = 10_000;

  private final ByteBuffer event = ByteBuffer.allocate(EVENT_BYTES);
  private final ArrayDeque<ConsumerRecord<byte[], byte[]>> waiting = new ArrayDeque<>();
  private final BufferedReader orders = new BufferedReader(new InputStreamReader(System.in));

  public static void main(String[] args) throws IOException {
    new Poller().run(args[0], Integer.parseInt(args[1]), args[2] + "/polled-" + args[1] + ".json");
  }

  private void run(String brokers, int partition, String path) throws IOException {
    Map<String, Object> settings =
        Map.of("bootstrap.servers", brokers, "max.poll.records", EVENT_RECORDS, "max.partition.fetch.bytes", 16_000_000,
            "auto.offset.reset", "earliest");
    var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    for (String line; (line = orders.readLine()) != null; ) {
      if (line.equals("next")) continue;
      consumer.unsubscribe();
      consumer.assign(List.of(new TopicPartition(line, partition)));
      while (!orders.ready()) {
        if (waiting.size() < EVENT_RECORDS)
          consumer.poll(Duration.ofMillis(waiting.isEmpty() ? 100 : 0)).forEach(waiting::add);
        if (waiting.isEmpty()) continue;
        write(partition, path);
        System.out.println(path);
        if (orders.readLine().equals("stop")) break;
      }
      if (orders.ready()) orders.readLine();
      System.out.println("stopped");
    }
  }

  private void write(int partition, String path) throws IOException {
    event.clear();
    put("{\"eventSource\":\"SelfManagedKafka\",\"records\":{\"shop-" + partition + "\":[");
    for (int count = 0; count < EVENT_RECORDS && !waiting.isEmpty() && fits(waiting.peek()); count++) {
      var record = waiting.remove();
      put((count > 0 ? "," : "") + "{\"topic\":\"shop\",\"partition\":" + partition + ",\"offset\":" + record.offset()
          + ",\"timestamp\":" + record.timestamp() + ",\"headers\":[],\"key\":\"");
      event.put(Base64.getEncoder().encode(record.key()));
      if (record.value() != null) put("\",\"value\":\"").put(Base64.getEncoder().encode(record.value()));
      put("\"}");
    }
    put("]}}");
    try (var file = new FileOutputStream(path)) {
      file.write(event.array(), 0, event.position());
    }
  }

  private boolean fits(ConsumerRecord<byte[], byte[]> record) {
    return (record.serializedKeySize() + record.serializedValueSize()) * 4 / 3 + 200 < event.remaining();
  }

  private ByteBuffer put(String text) {
    return event.put(text.getBytes());
  }
}
