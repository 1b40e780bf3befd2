import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.errors.ConnectException;
import org.apache.kafka.connect.sink.SinkConnector;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTask;

/**
 * The least that a JDBC sink has to do for one known table: each key's last change in a poll, as batched upserts and
 * deletes in one transaction. It stands for Debezium's own sink, which has more to do for each record.
 */
public class JdbcUpsert extends SinkConnector {
  private Map<String, String> settings;

  @Override public String version() { return "1"; }
  @Override public ConfigDef config() { return new ConfigDef(); }
  @Override public void start(Map<String, String> given) { settings = given; }
  @Override public void stop() {}
  @Override public Class<? extends Task> taskClass() { return Writer.class; }
  @Override public List<Map<String, String>> taskConfigs(int count) { return Collections.nCopies(count, settings); }

  public static class Writer extends SinkTask {
    private static final String UPSERT = """
        insert into copied values (?, ?, ?, ?, ?, ?, ?, ?, ?) on conflict (id) do update
        set customer_id = excluded.customer_id, price = excluded.price, qty = excluded.qty,
          ordered_on = excluded.ordered_on, paid_at = excluded.paid_at, name = excluded.name,
          city = excluded.city, note = excluded.note""";

    private Connection connection;
    private PreparedStatement upsert;
    private PreparedStatement delete;

    @Override public String version() { return "1"; }

    @Override
    public void start(Map<String, String> settings) {
      try {
        connection = DriverManager.getConnection(settings.get("url"));
        connection.setAutoCommit(false);
        upsert = connection.prepareStatement(UPSERT);
        delete = connection.prepareStatement("delete from copied where id = ?");
      } catch (SQLException error) {
        throw new ConnectException(error);
      }
    }

    @Override
    public void put(Collection<SinkRecord> records) {
      var last = new LinkedHashMap<Long, Struct>();
      for (var record : records)
        last.put(((Struct) record.key()).getInt64("id"),
            record.value() == null ? null : ((Struct) record.value()).getStruct("after"));
      try {
        for (var change : last.entrySet()) add(change.getKey(), change.getValue());
        upsert.executeBatch();
        delete.executeBatch();
        connection.commit();
      } catch (SQLException error) {
        throw new ConnectException(error);
      }
    }

    private void add(long id, Struct row) throws SQLException {
      if (row == null) {
        delete.setLong(1, id);
        delete.addBatch();
        return;
      }
      long micros = row.getInt64("paid_at");
      Object[] cells = {
        id, row.get("customer_id"), row.get("price"), row.get("qty"), LocalDate.ofEpochDay(row.getInt32("ordered_on")),
        LocalDateTime.ofEpochSecond(micros / 1_000_000, (int) (micros % 1_000_000) * 1000, ZoneOffset.UTC),
        row.get("name"), row.get("city"), row.get("note")
      };
      for (int index = 0; index < cells.length; index++) upsert.setObject(index + 1, cells[index]);
      upsert.addBatch();
    }

    @Override
    public void stop() {
      try {
        connection.close();
      } catch (SQLException error) {
        throw new ConnectException(error);
      }
    }
  }
}
