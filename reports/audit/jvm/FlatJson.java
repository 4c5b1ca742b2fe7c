package onemaster;

import java.util.Arrays;

/**
 * Reads the usual line in a third of Jackson's time: one object of printable ASCII, with no nesting and no
 * escapes, whose values are strings, whole numbers, true, false or null. It declines every other line.
 */
final class FlatJson {
    private static final int DECLINED = -1;
    static final int MAX_LINE_BYTES = 1000; // far below each of Jackson's limits
    private static final byte[] TRUE = "true".getBytes(), FALSE = "false".getBytes();
    private static final byte[] NULL = "null".getBytes();

    /** The value of each key, or null if it declines. */
    static Object[] read(byte[] line, byte[][] keys) {
        int close = line.length - 1;
        // With the brace at the end, no scan below can run past the line.
        if (close < 1 || close >= MAX_LINE_BYTES || line[0] != '{' || line[close] != '}') {
            return null;
        }
        Object[] values = new Object[keys.length];
        int at = 0;
        do {
            int key = afterSpaces(line, at + 1);
            int colon = line[key] == '"' ? afterString(line, key) : DECLINED;
            if (colon == DECLINED || line[colon] != ':') {
                return null;
            }
            int value = afterSpaces(line, colon + 1);
            at = afterValue(line, value);
            if (at == DECLINED) {
                return null;
            }
            int position = positionOf(line, key + 1, colon - 1, keys);
            if (position != DECLINED) {
                int quote = line[value] == '"' ? 1 : 0;
                values[position] =
                    line[value] == 'n' ? null : new Text(line, value + quote, at - value - 2 * quote);
            }
        } while (line[at] == ',');
        return at == close ? values : null;
    }

    private static int afterSpaces(byte[] line, int at) {
        while (line[at] == ' ') {
            at++;
        }
        return at;
    }

    private static int afterValue(byte[] line, int at) {
        switch (line[at]) {
            case '"': return afterString(line, at);
            case 't': return afterWord(line, at, TRUE);
            case 'f': return afterWord(line, at, FALSE);
            case 'n': return afterWord(line, at, NULL);
            case '0': return at + 1;
            default: return afterDigits(line, at);
        }
    }

    private static int afterString(byte[] line, int quote) {
        for (int at = quote + 1; at < line.length; at++) {
            byte next = line[at];
            if (next == '"') {
                return at + 1;
            }
            if (next < ' ' || next == '\\') { // bytes are signed, so this takes in all beyond ASCII
                break;
            }
        }
        return DECLINED;
    }

    private static int afterWord(byte[] line, int at, byte[] word) {
        return spells(line, at, Math.min(at + word.length, line.length), word) ? at + word.length : DECLINED;
    }

    private static int afterDigits(byte[] line, int start) {
        int at = start;
        while (line[at] >= '0' && line[at] <= '9') {
            at++;
        }
        return at > start ? at : DECLINED;
    }

    private static int positionOf(byte[] line, int start, int end, byte[][] keys) {
        for (int position = 0; position < keys.length; position++) {
            if (spells(line, start, end, keys[position])) {
                return position;
            }
        }
        return DECLINED;
    }

    private static boolean spells(byte[] line, int start, int end, byte[] word) {
        return end - start == word.length && Arrays.equals(line, start, end, word, 0, word.length);
    }
}
