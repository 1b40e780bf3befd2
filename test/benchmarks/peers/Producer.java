import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Sends the records on its standard input: a topic, a partition, a key and a value. A null topic asks for a flush. */
public class Producer {
  public static void main(String[] args) throws IOException {
    var input = new DataInputStream(new BufferedInputStream(System.in, 1 << 20));
    Map<String, Object> settings = Map.of("bootstrap.servers", args[0], "linger.ms", 1, "batch.size", 500_000);
    var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
    while (true) {
      var topic = part(input);
      if (topic == null) {
        producer.flush();
        System.out.println("flushed");
      } else {
        int partition = Integer.parseInt(new String(part(input)));
        producer.send(new ProducerRecord<>(new String(topic), partition, part(input), part(input)));
      }
    }
  }

  private static byte[] part(DataInputStream input) throws IOException {
    int length = input.readInt();
    return length < 0 ? null : input.readNBytes(length);
  }
}
