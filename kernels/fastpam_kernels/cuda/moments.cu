// `(rows, MEASURES * count)` in dB. A thread for each band of each row.
KERNEL band_levels(i64 threads, float* out, const float* power, i64 width, const i64* edges, i64 count) {
    THREAD(index);
    const i64 row = index / count, band = index % count;
    const float* now = power + row * width;
    float total = 0, total_before = 0, total_above = 0, squares = 0, along_time = 0, along_frequency = 0;
    const float scale = 1 / (now[edges[band]] + now[edges[band] + 2] + 1);
    for (i64 k = edges[band]; k < edges[band + 1]; k++) {
        const float value = now[k] + bands::TINY, above = now[k + 2] + bands::TINY;
        const float past = (row >= bands::HISTORY ? now[k - bands::HISTORY * width] : 0.0f) + bands::TINY;
        total += value, total_before += past, total_above += above;
        const float scaled = value * scale;
        squares += scaled * value, along_time += scaled * past, along_frequency += scaled * above;
    }
    const float bins = edges[band + 1] - edges[band];
    const float unit = bins / (total * scale);
    const float ratios[bands::MEASURES] = {total / bins, unit * (squares / total), unit * (along_time / total_before),
                                           unit * (along_frequency / total_above)};
    for (int measure = 0; measure < bands::MEASURES; measure++) {
        const float ratio = total > 2 * bins * bands::TINY ? ratios[measure] : 0.0f;
        out[(row * bands::MEASURES + measure) * count + band] = to_decibels(ratio, levels::SILENT_DB);
    }
}

__device__ double chance(double logit) { return 1 / (1 + exp(-logit)); }

// A thread for each of `(labels, tiles, steps)`. `output` is `(tiles, all_steps, labels, fields)`.
KERNEL find_moments(i64 threads, i64* ends, double* rows, const float* output, i64 all_steps, i64 labels, i64 fields,
                    double threshold, const float* image, const float* floors, i64 width, const Tile* tiles,
                    i64 steps, i64 margin, i64 stride, i64 low, i64 count) {
    THREAD(index);
    const i64 step = index % steps, number = index % (threads / labels) / steps, label = index / (threads / labels);
    const Tile tile = tiles[number];
    const i64 first = step * stride, stop = least(first + stride, tile.length);
    const float* logits = output + (number * all_steps + margin / stride + step) * labels * fields;
    if (first >= stop || found_none(index, ends, rows)) return;
    if (!rows) {
        ends[index] = chance(logits[label * fields]) > threshold;
        return;
    }
    double* row = own_rows(index, ends, rows, moments::BANDS + 2 * count);
    row[0] = tile.frame + first, row[1] = tile.frame + stop, row[moments::CHANCE] = chance(logits[label * fields]);
    for (i64 band = 0; band < count; band++) {
        double total = 0;
        for (i64 frame = first; frame < stop; frame++) {
            const float level = image[(tile.row + tile.behind + frame) * width + band];
            total += exp10f(least(level - floors[tile.floor * width + band], 100.0f) / 10);
        }
        row[moments::BANDS + band] = chance(logits[label * fields + 1 + low + band]);
        row[moments::BANDS + count + band] = total / (stop - first);
    }
}
