import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.datatype.jsr310.JavaTimeModule;
import java.time.Instant;
import java.util.Date;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaBuilder;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.data.Timestamp;
import org.apache.kafka.connect.json.JsonConverter;

/** Sends one event in five forms. Its arguments are the brokers and the topic. */
public class Producer {
  public record Event(String eventId, String sellerId, String sku, long deltaQuantity, Instant eventTime) {}

  public static void main(String[] args) throws Exception {
    String topic = args[1], key = "acme:MUG";
    var event = new Event("e1", "acme", "MUG", 4, Instant.parse("2026-03-04T09:15:00.123Z"));
    var jackson = new ObjectMapper().registerModule(new JavaTimeModule());
    Schema schema = SchemaBuilder.struct()
        .field("eventId", Schema.STRING_SCHEMA)
        .field("sellerId", Schema.STRING_SCHEMA)
        .field("sku", Schema.STRING_SCHEMA)
        .field("deltaQuantity", Schema.INT64_SCHEMA)
        .field("eventTime", Timestamp.SCHEMA)
        .build();
    Struct row = new Struct(schema).put("eventId", "e1").put("sellerId", "acme").put("sku", "MUG")
        .put("deltaQuantity", 4L).put("eventTime", Date.from(event.eventTime()));
    Map<String, Object> config = Map.of("bootstrap.servers", args[0]);
    try (var producer = new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer())) {
      producer.send(new ProducerRecord<>(topic, key.getBytes(), jackson.writeValueAsBytes(event))).get();
      for (boolean schemas : new boolean[] {true, false}) {
        var connect = new JsonConverter();
        connect.configure(Map.of("schemas.enable", schemas), false);
        byte[] quotedKey = connect.fromConnectData(topic, Schema.STRING_SCHEMA, key);
        producer.send(new ProducerRecord<>(topic, quotedKey, connect.fromConnectData(topic, schema, row))).get();
        // An outbox table's payload column is a string.
        byte[] payload = connect.fromConnectData(topic, Schema.STRING_SCHEMA, jackson.writeValueAsString(event));
        producer.send(new ProducerRecord<>(topic, quotedKey, payload)).get();
      }
    }
  }
}
