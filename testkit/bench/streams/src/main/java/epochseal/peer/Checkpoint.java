package epochseal.peer;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.HexFormat;
import java.util.List;

/** The commitment to one window. */
record Checkpoint(
    String station,
    String windowStart,
    String merkleRoot,
    String payloadSha256,
    DoubleSummaryStatistics temperature) {

  /** Writes a window's distinct readings, in order, to an NDJSON file in folder. */
  static Checkpoint seal(String station, long start, List<Reading> readings, Path folder) {
    readings.sort(null);
    MessageDigest payload = sha256();
    MessageDigest tree = sha256();
    List<byte[]> leaves = new ArrayList<>(readings.size());
    DoubleSummaryStatistics temperature = new DoubleSummaryStatistics();
    Path file = folder.resolve(station + "-" + start + ".ndjson");
    try (OutputStream out =
        new BufferedOutputStream(
            new DigestOutputStream(Files.newOutputStream(file), payload), 1 << 16)) {
      Reading previous = null;
      for (Reading reading : readings) {
        if (previous == null || reading.compareTo(previous) != 0) {
          out.write(reading.text());
          out.write('\n');
          tree.update((byte) 0);
          leaves.add(tree.digest(reading.text()));
          temperature.accept(reading.temperature());
        }
        previous = reading;
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return new Checkpoint(
        station,
        Instant.ofEpochMilli(start).toString(),
        HexFormat.of().formatHex(root(tree, leaves, 0, leaves.size())),
        HexFormat.of().formatHex(payload.digest()),
        temperature);
  }

  /** RFC 6962, section 2.1. */
  private static byte[] root(MessageDigest digest, List<byte[]> leaves, int from, int to) {
    if (to - from == 1) {
      return leaves.get(from);
    }
    int split = from + Integer.highestOneBit(to - from - 1);
    byte[] left = root(digest, leaves, from, split);
    byte[] right = root(digest, leaves, split, to);
    digest.update((byte) 1);
    digest.update(left);
    return digest.digest(right);
  }

  private static MessageDigest sha256() {
    try {
      return MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }
}
