package onemaster;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HashMap;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.unsafe.types.UTF8String;

/** From a line's bytes to the text of the wanted fields; null unless the line is exactly one JSON object. */
public class JsonFields implements UDF1 {
    private static final JsonFactory JSON = new JsonFactoryBuilder()
        .disable(JsonFactory.Feature.CHARSET_DETECTION) // it would take leading zero bytes for UTF-32
        .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS) // Python writes NaN
        .build();

    private final HashMap positions = new HashMap();
    private byte[][] keys = new byte[0][];

    public void want(String key) {
        int position = keys.length;
        positions.put(key, Integer.valueOf(position));
        keys = (byte[][]) Arrays.copyOf(keys, position + 1);
        keys[position] = key.getBytes(StandardCharsets.UTF_8);
    }

    public Object call(Object line) throws IOException {
        Object[] values = FlatJson.read((byte[]) line, keys);
        if (values == null) {
            values = parse((byte[]) line);
            return values == null ? null : RowFactory.create(values);
        }
        for (int position = 0; position < values.length; position++) {
            Text text = (Text) values[position];
            if (text != null) {
                values[position] = UTF8String.fromBytes(text.bytes, text.start, text.length);
            }
        }
        return RowFactory.create(values);
    }

    private Object[] parse(byte[] line) throws IOException {
        JsonParser parser = JSON.createParser(line);
        try {
            if (parser.nextToken() != JsonToken.START_OBJECT) {
                return null;
            }
            Object[] values = new Object[keys.length];
            for (String key = parser.nextFieldName(); key != null; key = parser.nextFieldName()) {
                Integer position = (Integer) positions.get(key);
                parser.nextToken();
                if (position == null) {
                    parser.skipChildren();
                } else {
                    values[position.intValue()] = valueAsWritten(parser, line);
                }
            }
            return parser.nextToken() == null ? values : null;
        } catch (IOException malformed) {
            return null;
        } finally {
            parser.close();
        }
    }

    private static Object valueAsWritten(JsonParser parser, byte[] line) throws IOException {
        JsonToken token = parser.currentToken();
        if (!token.isStructStart()) {
            return token == JsonToken.VALUE_NULL ? null : parser.getText();
        }
        int start = (int) parser.currentTokenLocation().getByteOffset();
        parser.skipChildren();
        return UTF8String.fromBytes(line, start, (int) parser.currentLocation().getByteOffset() - start);
    }
}
