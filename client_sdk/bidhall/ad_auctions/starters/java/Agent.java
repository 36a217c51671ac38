// An ad-auctions agent: it bids a share of a click's value, and adjusts that share so that its sales
// approach its capacity. It needs JDK 17 or newer, and no build: `java Agent.java` compiles this one file.
//
// Try it with `bidhall play DIRECTORY --games 5`. `bidhall schema ad-auctions` describes every message.

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

public class Agent {
    static final double INITIAL_SHARE = 0.22; // the share of a click's value to bid at first
    static final double PACE = 1.2; // the sales to aim at, as a multiple of capacity

    private final Map<String, Double> clickValues = new LinkedHashMap<>();
    private final double dailyTarget;
    private double share = INITIAL_SHARE;

    /** Called once, before day 0. */
    Agent(Json setup) {
        for (Json query : setup.get("queries").getElements()) {
            clickValues.put(query.asString(), computeClickValue(setup, query.asString()));
        }
        // Capacity is for five days' sales together. Past it, fewer and fewer clicks become sales.
        double windowDays = setup.get("rules").get("capacity_window").asDouble();
        dailyTarget = PACE * setup.get("capacity").asDouble() / windowDays;
    }

    /** Returns the bid bundle for one day. */
    Map<String, Object> act(Json turn) {
        // Reports come two days late, so days 0 and 1 have none. Small steps avoid overshooting.
        Json report = turn.get("report");
        if (!report.isNull()) {
            int sales = 0;
            for (String query : clickValues.keySet()) {
                sales += report.get("queries").get(query).get("conversions").asInt();
            }
            share = sales > dailyTarget ? share * 0.96 : Math.min(share * 1.04, 1.0);
        }

        // Ideas to try next:
        // - "ad", "flat:tv" in a bid draws more clicks from that product's users, and fewer from the rest.
        // - "limit", 50.0 caps a day's spending on a query. For no limit, leave the field out.
        // - report.get("queries").get(query) has your clicks, cost and position, and your rivals' positions.
        Map<String, Object> bids = new LinkedHashMap<>();
        for (String query : clickValues.keySet()) {
            bids.put(query, Map.of("amount", share * clickValues.get(query)));
        }
        return Map.of("bids", bids);
    }

    /** Called once, after the last day. The field "scores" of {@code result} has each seat's profit. */
    void finish(Json result) {}

    /** Returns the expected revenue of a click on a query such as "flat:*". Specialties raise it. */
    static double computeClickValue(Json setup, String query) {
        Json rules = setup.get("rules");
        List<String> terms = new ArrayList<>(List.of(query.split(":")));
        terms.removeAll(List.of("*"));
        double baseRate = rules.get("conversion").get(terms.size()).asDouble();
        double totalValue = 0;
        int productCount = 0;
        for (Json product : setup.get("products").getElements()) {
            List<String> names = List.of(product.asString().split(":"));
            if (names.containsAll(terms)) {
                boolean ownManufacturer = names.contains(setup.get("manufacturer").asString());
                boolean ownComponent = names.contains(setup.get("component").asString());
                double bonus = ownComponent ? rules.get("component_bonus").asDouble() : 1.0;
                double revenue = rules.get(ownManufacturer ? "specialty_revenue" : "revenue").asDouble();
                totalValue += baseRate * bonus / (baseRate * bonus + 1 - baseRate) * revenue;
                productCount++;
            }
        }
        return totalValue / productCount;
    }

    // The rest of this file implements the protocol, with one JSON frame on each line. It needs no changes.

    public static void main(String[] arguments) throws IOException {
        // Standard output carries the frames, so System.out is redirected to standard error, the log.
        PrintStream output = new PrintStream(System.out, true, UTF_8);
        System.setOut(System.err);
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        Agent agent = null;
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            Json frame = Json.parse(line);
            switch (frame.get("type").asString()) {
                case "start" -> agent = new Agent(frame.get("setup"));
                case "turn" -> {
                    String answer = answerTurn(agent, frame);
                    // A turn with 0 seconds has closed: the agent reads its report, and sends no answer.
                    if (frame.get("seconds").asDouble() > 0) {
                        output.println(answer);
                    }
                }
                case "refused" -> System.err.println(frame.get("message").asString());
                case "end" -> agent.finish(frame.get("result"));
                default -> {}
            }
        }
    }

    /** Returns the encoded action that answers a turn {@code frame}, or a pass if {@code act} throws. */
    static String answerTurn(Agent agent, Json frame) {
        int gameId = frame.get("game_id").asInt();
        int turn = frame.get("turn").asInt();
        try {
            Object action = agent.act(frame.get("view"));
            return Json.encode(Map.of("type", "action", "game_id", gameId, "turn", turn, "action", action));
        } catch (RuntimeException error) {
            error.printStackTrace();
            String cause = "act threw " + error.getClass().getSimpleName();
            return Json.encode(Map.of("type", "pass", "game_id", gameId, "turn", turn, "cause", cause));
        }
    }
}

/** A JSON value: a Map, List, String, Double, Boolean or null. The JDK has no JSON library of its own. */
record Json(Object value) {
    static Json parse(String text) {
        return new Json(new JsonParser(text).readValue());
    }

    Json get(String field) {
        if (value instanceof Map<?, ?> fields && fields.containsKey(field)) {
            return new Json(fields.get(field));
        }
        Object found = value instanceof Map<?, ?> fields ? fields.keySet() : value;
        throw new IllegalArgumentException("there is no field \"" + field + "\" in " + found);
    }

    Json get(int index) {
        return new Json(((List<?>) value).get(index));
    }

    List<Json> getElements() {
        List<Json> elements = new ArrayList<>();
        for (Object element : (List<?>) value) {
            elements.add(new Json(element));
        }
        return elements;
    }

    boolean isNull() {
        return value == null;
    }

    boolean asBoolean() {
        return (Boolean) value;
    }

    double asDouble() {
        return (Double) value;
    }

    int asInt() {
        return Math.toIntExact(asLong());
    }

    long asLong() {
        return (long) asDouble();
    }

    String asString() {
        return (String) value;
    }

    /** Returns {@code value} as JSON text. NaN and infinity become null, which the game refuses. */
    static String encode(Object value) {
        if (value instanceof Map<?, ?> fields) {
            StringJoiner text = new StringJoiner(",", "{", "}");
            for (Map.Entry<?, ?> field : fields.entrySet()) {
                text.add(encodeString(field.getKey().toString()) + ":" + encode(field.getValue()));
            }
            return text.toString();
        }
        if (value instanceof Iterable<?> elements) {
            StringJoiner text = new StringJoiner(",", "[", "]");
            for (Object element : elements) {
                text.add(encode(element));
            }
            return text.toString();
        }
        if (value instanceof Number number) {
            return Double.isFinite(number.doubleValue()) ? number.toString() : "null";
        }
        return value == null || value instanceof Boolean ? String.valueOf(value) : encodeString((String) value);
    }

    private static String encodeString(String string) {
        StringBuilder text = new StringBuilder("\"");
        for (char character : string.toCharArray()) {
            if (character < ' ' || character == '"' || character == '\\') {
                text.append(String.format("\\u%04x", (int) character));
            } else {
                text.append(character);
            }
        }
        return text.append('"').toString();
    }
}

/** A recursive-descent parser for the frames that bidhall sends, which are always valid JSON. */
class JsonParser {
    private final String text;
    private int index = 0;

    JsonParser(String text) {
        this.text = text;
    }

    Object readValue() {
        if (skipToken("{")) {
            Map<String, Object> fields = new LinkedHashMap<>();
            while (!skipToken("}")) {
                String name = (String) readValue();
                skipToken(":");
                fields.put(name, readValue());
                skipToken(",");
            }
            return fields;
        }
        if (skipToken("[")) {
            List<Object> elements = new ArrayList<>();
            while (!skipToken("]")) {
                elements.add(readValue());
                skipToken(",");
            }
            return elements;
        }
        if (skipToken("\"")) return readString();
        if (skipToken("null")) return null;
        if (skipToken("true")) return true;
        if (skipToken("false")) return false;
        int start = index;
        while (index < text.length() && "+-.0123456789Ee".indexOf(text.charAt(index)) >= 0) index++;
        return Double.parseDouble(text.substring(start, index));
    }

    private String readString() {
        StringBuilder string = new StringBuilder();
        for (char character = text.charAt(index++); character != '"'; character = text.charAt(index++)) {
            if (character != '\\') {
                string.append(character);
            } else if (text.charAt(index) == 'u') {
                string.append((char) Integer.parseInt(text, index + 1, index + 5, 16));
                index += 5;
            } else {
                string.append("\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(text.charAt(index++))));
            }
        }
        return string.toString();
    }

    /** Skips whitespace, and then {@code token} if it comes next. Returns whether it did. */
    private boolean skipToken(String token) {
        while (Character.isWhitespace(text.charAt(index))) index++;
        boolean found = text.startsWith(token, index);
        if (found) index += token.length();
        return found;
    }
}
