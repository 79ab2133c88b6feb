package epochseal.peer;

import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.kstream.TimeWindows;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.processor.api.RecordMetadata;
import org.apache.kafka.streams.state.StoreBuilder;
import org.apache.kafka.streams.state.Stores;
import org.apache.kafka.streams.state.WindowStore;

/**
 * Collects one partition's readings in tumbling windows, and seals each after its grace.
 *
 * <p>Each reading is appended to a window store. The DSL's aggregate would read and write a
 * window's whole list for every reading.
 */
final class Sealer implements Processor<String, Reading, String, Checkpoint> {
  private static final String STORE = "readings";
  private static final TimeWindows WINDOWS =
      TimeWindows.ofSizeAndGrace(Duration.ofHours(2), Duration.ofMinutes(5));

  /** A partition's end offset, and a future that completes once all of it is sealed. */
  record End(long offset, CompletableFuture<Void> reached) {}

  private final Path payloads;
  private final Map<Integer, End> ends;
  private final NavigableSet<Long> openStarts = new TreeSet<>();
  private ProcessorContext<String, Checkpoint> context;
  private WindowStore<String, byte[]> store;

  Sealer(Path payloads, Map<Integer, End> ends) {
    this.payloads = payloads;
    this.ends = ends;
  }

  /** The store has a changelog. It is in memory, which saves a RocksDB call per reading. */
  static StoreBuilder<WindowStore<String, byte[]>> store() {
    Duration size = Duration.ofMillis(WINDOWS.size());
    Duration retention = size.plusMillis(WINDOWS.gracePeriodMs());
    return Stores.windowStoreBuilder(
        Stores.inMemoryWindowStore(STORE, retention, size, true),
        Serdes.String(),
        Serdes.ByteArray());
  }

  @Override
  public void init(ProcessorContext<String, Checkpoint> context) {
    this.context = context;
    store = context.getStateStore(STORE);
  }

  @Override
  public void process(Record<String, Reading> record) {
    long closedThrough = context.currentStreamTimeMs() - WINDOWS.size() - WINDOWS.gracePeriodMs();
    sealThrough(closedThrough);
    long start = record.timestamp() - Math.floorMod(record.timestamp(), WINDOWS.size());
    if (start > closedThrough) {
      store.put(record.key(), record.value().toStored(), start);
      openStarts.add(start);
    }
    // Kafka Streams knows no end of input, so the last windows would stay open.
    RecordMetadata source = context.recordMetadata().orElseThrow();
    End end = ends.get(source.partition());
    if (source.offset() + 1 == end.offset()) {
      sealThrough(Long.MAX_VALUE);
      end.reached().complete(null);
    }
  }

  private void sealThrough(long lastStart) {
    while (!openStarts.isEmpty() && openStarts.first() <= lastStart) {
      long start = openStarts.pollFirst();
      Map<String, List<Reading>> stations = new TreeMap<>();
      try (var stored = store.fetchAll(Instant.ofEpochMilli(start), Instant.ofEpochMilli(start))) {
        stored.forEachRemaining(
            entry ->
                stations
                    .computeIfAbsent(entry.key.key(), station -> new ArrayList<>())
                    .add(Reading.fromStored(entry.value)));
      }
      stations.forEach(
          (station, readings) ->
              context.forward(
                  new Record<>(
                      station, Checkpoint.seal(station, start, readings, payloads), start)));
    }
  }
}
