package onemaster;

import java.io.Serializable;
import java.util.Arrays;

/** A stretch of a byte array. Spark's UTF8String has volatile fields, which make each new one dear. */
final class Text implements Serializable {
    private static final int FNV_BASIS = 0x811c9dc5, FNV_PRIME = 0x01000193;

    final byte[] bytes;
    final int start, length;

    Text(byte[] bytes, int start, int length) {
        this.bytes = bytes;
        this.start = start;
        this.length = length;
    }

    static Text of(byte[] bytes) {
        return new Text(bytes, 0, bytes.length);
    }

    byte[] toBytes() {
        return Arrays.copyOfRange(bytes, start, start + length);
    }

    /** One that does not keep the rest of the array alive. */
    Text copy() {
        return of(toBytes());
    }

    public boolean equals(Object object) {
        if (!(object instanceof Text)) {
            return false;
        }
        Text other = (Text) object;
        return length == other.length
            && Arrays.equals(bytes, start, start + length, other.bytes, other.start, other.start + length);
    }

    public int hashCode() {
        int hash = FNV_BASIS;
        for (int at = start; at < start + length; at++) {
            hash = (hash ^ bytes[at]) * FNV_PRIME;
        }
        return hash;
    }
}
