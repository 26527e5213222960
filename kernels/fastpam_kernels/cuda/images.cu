KERNEL decibels(i64 threads, float* out, const float* power, float floor_db) {
    THREAD(index);
    out[index] = to_decibels(power[index], floor_db);
}

KERNEL amplify(i64 threads, float* out, const float* image, float gain) {
    THREAD(index);
    out[index] = log1pf(gain * image[index]);
}

KERNEL raise_to(i64 threads, float* out, const float* image, float exponent) {
    THREAD(index);
    out[index] = exponent == 0.5f ? sqrtf(image[index]) : powf(image[index], exponent);
}

// `(tiles, width, 2)`: each column's least and greatest finite value. With `silence`, minus infinity can be the least.
KERNEL column_extremes(i64 threads, float* extremes, const float* image, i64 width, const Tile* tiles, int silence) {
    THREAD(index);
    const Tile tile = tiles[index / width];
    float low = INF, high = -INF;
    for (i64 row = tile.row; row < tile.row + tile.rows; row++) {
        const float value = image[row * width + index % width];
        if (value < INF && (silence || value > -INF)) low = least(low, value), high = most(high, value);
    }
    extremes[2 * index] = low, extremes[2 * index + 1] = high;
}

KERNEL tile_extremes(i64 threads, float* extremes, const float* columns, i64 width) {
    THREAD(index);
    float low = INF, high = -INF;
    for (i64 i = index * width; i < (index + 1) * width; i++)
        low = least(low, columns[2 * i]), high = most(high, columns[2 * i + 1]);
    extremes[2 * index] = low, extremes[2 * index + 1] = high;
}

KERNEL min_max(i64 threads, float* out, const float* image, const float* extremes) {
    THREAD(index);
    const double low = extremes[0], high = extremes[1];
    out[index] = high > low && fabsf(image[index]) < INF ? (image[index] - low) / (high - low) : 0.0;
}

// `(tiles, height, width)`: dB down to `range_db` under each tile's peak, scaled to 0..1, amplified and scaled again.
KERNEL peak_scaled(i64 threads, float* out, const float* image, i64 width, const Tile* tiles, i64 height,
                   const float* extremes, float range_db, float gain) {
    THREAD(index);
    const i64 number = index / width / height, row = index / width % height;
    const float high = extremes[2 * number + 1], low = most(extremes[2 * number], high - range_db);
    float scaled = 0;
    if (row < tiles[number].rows && high > low && gain > 0) {
        const float level = most(image[(tiles[number].row + row) * width + index % width], low);
        scaled = log1pf(gain * (level - low) / (high - low)) / log1pf(gain);
    }
    out[index] = scaled;
}

// The source pixels that one new pixel blends, along one axis.
struct Triangle {
    double centre, reach;
    i64 start, stop;
    __device__ Triangle(i64 size, i64 new_size, i64 i) {
        const double step = (double)size / new_size;
        centre = (i + 0.5) * step, reach = most(step, 1.0);
        start = most<i64>(0, (i64)(centre - reach + 0.5)), stop = least(size, (i64)(centre + reach + 0.5));
    }
    __device__ float weight(i64 pixel) const { return most(1 - fabsf((float)(pixel + 0.5 - centre)) / (float)reach, 0.0f); }
};

// `(boxes, height, width)`. A box is its first row, the row after its last, and the same two for columns.
KERNEL crop_resize(i64 threads, float* out, const float* image, i64 pitch, const i64* boxes, i64 height, i64 width) {
    THREAD(index);
    const i64* box = boxes + 4 * (index / width / height);
    const Triangle down(box[1] - box[0], height, index / width % height), across(box[3] - box[2], width, index % width);
    double total = 0, weights = 0;
    for (i64 row = down.start; row < down.stop; row++) {
        float line = 0, line_weights = 0;
        for (i64 column = across.start; column < across.stop; column++) {
            line += across.weight(column) * image[(box[0] + row) * pitch + box[2] + column];
            line_weights += across.weight(column);
        }
        total += down.weight(row) * line, weights += down.weight(row) * line_weights;
    }
    out[index] = total / weights;
}
