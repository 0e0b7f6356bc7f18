import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.util.ByteArrayBuilder;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.apache.kafka.streams.state.StoreBuilder;
import org.apache.kafka.streams.state.Stores;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.BloomFilter;
import org.rocksdb.Cache;
import org.rocksdb.CompressionType;
import org.rocksdb.Filter;
import org.rocksdb.LRUCache;
import org.rocksdb.Options;
import org.rocksdb.RocksDB;

/**
 * The ledger on Kafka Streams. One JVM serves many runs, so that it stays warm. It reads
 * "start APP INPUT DIR REPARTITION COMMIT_MS" and "stop", and answers "ready" and "stopped".
 *
 * <p>The stock store's changelog doubles as the stock topic, which spares Streams a write.
 */
public class Peer {
  static final JsonFactory JSON = new JsonFactory();

  record Job(String app, String input, String dir, boolean repartition, String commitMs) {
    static Job parse(String[] words) {
      return new Job(words[1], words[2], words[3], Boolean.parseBoolean(words[4]), words[5]);
    }
  }

  public static void main(String[] args) throws IOException {
    RocksDB.loadLibrary();
    var commands = new BufferedReader(new InputStreamReader(System.in));
    KafkaStreams streams = null;
    for (String line; (line = commands.readLine()) != null; ) {
      String[] words = line.split(" ");
      if (words[0].equals("start")) {
        streams = build(args[0], Job.parse(words));
        streams.start();
      } else {
        streams.close(CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP));
        System.out.println("stopped");
      }
    }
    System.exit(0);
  }

  static StoreBuilder<KeyValueStore<String, byte[]>> store(String name) {
    return Stores.keyValueStoreBuilder(Stores.persistentKeyValueStore(name), Serdes.String(), Serdes.ByteArray());
  }

  static KafkaStreams build(String brokers, Job job) {
    var config = new Properties();
    config.put("bootstrap.servers", brokers);
    config.put("application.id", job.app());
    config.put("state.dir", job.dir());
    config.put("processing.guarantee", "exactly_once_v2");
    config.put("commit.interval.ms", job.commitMs());
    config.put("num.stream.threads", Runtime.getRuntime().availableProcessors());
    config.put("statestore.cache.max.bytes", 128 << 20);
    config.put("rocksdb.config.setter", Rocks.class);
    config.put("enable.metrics.push", false);
    config.put("producer.compression.type", "lz4");
    config.put("producer.batch.size", 256 << 10);
    config.put("producer.buffer.memory", 128 << 20);
    config.put("producer.transaction.timeout.ms", 60_000);
    config.put("consumer.max.poll.records", 5000);
    config.put("main.consumer.heartbeat.interval.ms", 250);

    var builder = new StreamsBuilder();
    builder.addStateStore(store("ids"));
    builder.addStateStore(store("stock").withCachingEnabled());
    KStream<String, byte[]> events = builder.stream(job.input(), Consumed.with(Serdes.String(), Serdes.ByteArray()));
    if (job.repartition()) {
      events = events.repartition(Repartitioned.with(Serdes.String(), Serdes.ByteArray()).withName("loop"));
    }
    KStream<String, byte[]> entries = events.process(Ledger::new, "ids", "stock");
    entries.to(job.app() + "-history", Produced.with(Serdes.String(), Serdes.ByteArray()));

    var streams = new KafkaStreams(builder.build(), config);
    var announced = new boolean[1];
    streams.setStateListener((now, before) -> {
      if (now == KafkaStreams.State.RUNNING && !announced[0]) {
        announced[0] = true;
        System.out.println("ready");
      }
    });
    return streams;
  }

  public static class Rocks implements RocksDBConfigSetter {
    static final Cache BLOCKS = new LRUCache(256 << 20);
    final Filter bloom = new BloomFilter(10);

    public void setConfig(String store, Options options, Map<String, Object> configs) {
      var table = (BlockBasedTableConfig) options.tableFormatConfig();
      table.setBlockCache(BLOCKS).setFilterPolicy(bloom);
      options.setTableFormatConfig(table);
      options.setWriteBufferSize(32 << 20).setMemtablePrefixBloomSizeRatio(0.1).setMemtableWholeKeyFiltering(true);
      options.setCompressionType(CompressionType.NO_COMPRESSION);
    }

    public void close(String store, Options options) {
      bloom.close();
    }
  }

  static class Ledger extends ContextualProcessor<String, byte[], String, byte[]> {
    final ByteArrayBuilder out = new ByteArrayBuilder();
    KeyValueStore<String, byte[]> ids, stock;
    long nowMillis;
    String now;

    public void init(ProcessorContext<String, byte[]> context) {
      super.init(context);
      ids = context.getStateStore("ids");
      stock = context.getStateStore("stock");
    }

    public void process(Record<String, byte[]> record) {
      try {
        apply(record);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    void apply(Record<String, byte[]> record) throws IOException {
      String id = null, seller = null, sku = null, time = null;
      long delta = 0, quantity = 0, seq = 0;
      try (JsonParser p = JSON.createParser(record.value())) {
        for (p.nextToken(); p.nextToken() == JsonToken.FIELD_NAME; ) {
          switch (p.currentName()) {
            case "eventId" -> id = p.nextTextValue();
            case "sellerId" -> seller = p.nextTextValue();
            case "sku" -> sku = p.nextTextValue();
            case "eventTime" -> time = p.nextTextValue();
            case "deltaQuantity" -> delta = p.nextLongValue(0);
            default -> p.nextToken();
          }
        }
      }
      String idKey = record.key() + "\0" + id;
      if (ids.get(idKey) != null) {
        return;
      }
      ids.put(idKey, ByteBuffer.allocate(8).putLong(delta).array());
      byte[] before = stock.get(record.key());
      if (before != null) {
        try (JsonParser p = JSON.createParser(before)) {
          p.nextToken();
          p.nextToken();
          quantity = p.nextLongValue(0);
          p.nextToken();
          seq = p.nextLongValue(0);
        }
      }
      quantity += delta;
      seq++;
      if (nowMillis != context().currentSystemTimeMs()) {
        nowMillis = context().currentSystemTimeMs();
        now = Instant.ofEpochMilli(nowMillis).toString();
      }
      try (JsonGenerator g = start(quantity, seq, seller, sku)) {
        g.writeStringField("updatedAt", now);
      }
      stock.put(record.key(), out.toByteArray());
      var source = context().recordMetadata().orElseThrow();
      try (JsonGenerator g = start(quantity, seq, seller, sku)) {
        g.writeNumberField("v", 1);
        g.writeStringField("kind", "applied");
        g.writeStringField("eventId", id);
        g.writeNumberField("deltaQuantity", delta);
        g.writeStringField("eventTime", time);
        g.writeStringField("acceptedAt", now);
        g.writeObjectFieldStart("source");
        g.writeNumberField("partition", source.partition());
        g.writeNumberField("offset", source.offset());
      }
      context().forward(record.withValue(out.toByteArray()));
    }

    JsonGenerator start(long quantity, long seq, String seller, String sku) throws IOException {
      out.reset();
      JsonGenerator g = JSON.createGenerator(out);
      g.writeStartObject();
      g.writeNumberField("quantity", quantity);
      g.writeNumberField("seq", seq);
      g.writeStringField("sellerId", seller);
      g.writeStringField("sku", sku);
      return g;
    }
  }
}
