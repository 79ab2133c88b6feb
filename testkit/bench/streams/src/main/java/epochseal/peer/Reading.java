package epochseal.peer;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import org.erdtman.jcs.JsonCanonicalizer;

/** A canonical record, with the fields that a window needs, so that it is parsed only once. */
record Reading(Instant time, double temperature, byte[] text) implements Comparable<Reading> {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final int HEADER_BYTES = Long.BYTES + Integer.BYTES + Double.BYTES;

  /** Puts a source record's time in UTC, and writes the record by RFC 8785. */
  static Reading canonicalize(byte[] source) {
    try {
      ObjectNode fields = JSON.readValue(source, ObjectNode.class);
      OffsetDateTime time =
          OffsetDateTime.parse(fields.get("time").asText()).withOffsetSameInstant(ZoneOffset.UTC);
      fields.put("time", DateTimeFormatter.ISO_OFFSET_DATE_TIME.format(time));
      byte[] text = new JsonCanonicalizer(JSON.writeValueAsString(fields)).getEncodedUTF8();
      return new Reading(time.toInstant(), fields.get("temperature").asDouble(), text);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static Reading fromStored(byte[] stored) {
    ByteBuffer header = ByteBuffer.wrap(stored);
    Instant time = Instant.ofEpochSecond(header.getLong(), header.getInt());
    byte[] text = Arrays.copyOfRange(stored, HEADER_BYTES, stored.length);
    return new Reading(time, header.getDouble(), text);
  }

  byte[] toStored() {
    return ByteBuffer.allocate(HEADER_BYTES + text.length)
        .putLong(time.getEpochSecond())
        .putInt(time.getNano())
        .putDouble(temperature)
        .put(text)
        .array();
  }

  @Override
  public int compareTo(Reading other) {
    int byTime = time.compareTo(other.time);
    return byTime != 0 ? byTime : Arrays.compareUnsigned(text, other.text);
  }
}
