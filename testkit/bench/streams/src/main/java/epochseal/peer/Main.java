package epochseal.peer;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Produced;

/**
 * Seals a topic to warm the JVM up, seals another, and prints as JSON what the second cost.
 *
 * <p>Arguments: broker, folder, warm-up topic, measured topic, topic for checkpoints.
 */
public final class Main {
  private static final ObjectMapper JSON = new ObjectMapper();

  record Report(long cpuNanos, long wallNanos, Collection<String> roots) {}

  private final String broker;
  private final Path folder;
  private final String checkpointTopic;

  private Main(String broker, Path folder, String checkpointTopic) {
    this.broker = broker;
    this.folder = folder;
    this.checkpointTopic = checkpointTopic;
  }

  /** Runs the benchmark. */
  public static void main(String[] args) throws IOException {
    Main main = new Main(args[0], Path.of(args[1]), args[4]);
    main.seal(args[2]);
    JSON.writeValue(System.out, main.seal(args[3]));
  }

  /** Measures from when the application has joined its group until it has closed. */
  private Report seal(String topic) throws IOException {
    Map<Integer, Sealer.End> ends = ends(topic);
    Collection<String> roots = new ConcurrentLinkedQueue<>();
    Topology topology = topology(topic, ends, roots);
    CompletableFuture<Report> began = new CompletableFuture<>();
    try (KafkaStreams streams = new KafkaStreams(topology, settings())) {
      streams.setStateListener(
          (state, before) -> {
            if (state == KafkaStreams.State.RUNNING) {
              began.complete(new Report(cpuNanos(), System.nanoTime(), List.of()));
            }
          });
      streams.setUncaughtExceptionHandler(
          cause -> {
            ends.values().forEach(end -> end.reached().completeExceptionally(cause));
            return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
          });
      streams.start();
      ends.values().forEach(end -> end.reached().join());
    }
    Report start = began.join();
    return new Report(cpuNanos() - start.cpuNanos(), System.nanoTime() - start.wallNanos(), roots);
  }

  private Topology topology(String topic, Map<Integer, Sealer.End> ends, Collection<String> roots)
      throws IOException {
    Path payloads = Files.createDirectories(folder.resolve(topic));
    Serde<Reading> readings =
        Serdes.serdeFrom((t, reading) -> reading.text(), (t, data) -> Reading.canonicalize(data));
    Consumed<String, Reading> byEventTime =
        Consumed.with(Serdes.String(), readings)
            .withTimestampExtractor((r, now) -> ((Reading) r.value()).time().toEpochMilli());
    var store = Sealer.store();
    StreamsBuilder builder = new StreamsBuilder().addStateStore(store);
    builder.stream(topic, byEventTime)
        .process(() -> new Sealer(payloads, ends), store.name())
        .peek((station, c) -> roots.add(station + " " + c.windowStart() + " " + c.merkleRoot()))
        .mapValues(Main::toJson)
        .to(checkpointTopic, Produced.with(Serdes.String(), Serdes.ByteArray()));
    return builder.build();
  }

  private Properties settings() {
    Properties settings = new Properties();
    settings.put(StreamsConfig.APPLICATION_ID_CONFIG, "peer-" + UUID.randomUUID());
    settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, broker);
    settings.put(StreamsConfig.STATE_DIR_CONFIG, folder.resolve("state").toString());
    settings.put(ConsumerConfig.ISOLATION_LEVEL_CONFIG, "read_committed");
    // The changelog's requests cost much less in batches larger than the default 16 KiB.
    settings.put(ProducerConfig.BATCH_SIZE_CONFIG, 256 << 10);
    return settings;
  }

  private Map<Integer, Sealer.End> ends(String topic) {
    Map<String, Object> settings = Map.of(ConsumerConfig.BOOTSTRAP_SERVERS_CONFIG, broker);
    ByteArrayDeserializer bytes = new ByteArrayDeserializer();
    Map<Integer, Sealer.End> ends = new HashMap<>();
    try (var consumer = new KafkaConsumer<>(settings, bytes, bytes)) {
      List<TopicPartition> partitions =
          consumer.partitionsFor(topic).stream()
              .map(info -> new TopicPartition(topic, info.partition()))
              .toList();
      for (var end : consumer.endOffsets(partitions).entrySet()) {
        if (end.getValue() > 0) {
          ends.put(
              end.getKey().partition(), new Sealer.End(end.getValue(), new CompletableFuture<>()));
        }
      }
    }
    return ends;
  }

  private static byte[] toJson(Checkpoint checkpoint) {
    try {
      return JSON.writeValueAsBytes(checkpoint);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static long cpuNanos() {
    return ProcessHandle.current().info().totalCpuDuration().map(Duration::toNanos).orElseThrow();
  }
}
