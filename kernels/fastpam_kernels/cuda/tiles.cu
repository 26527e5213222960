KERNEL cell_levels(i64 threads, float* cells, const float* image, i64 rows, i64 width, i64 cell_frames) {
    THREAD(index);
    const i64 first = index / width * cell_frames;
    float total = 0;
    i64 heard = 0;
    for (i64 frame = first; frame < least(first + cell_frames, rows); frame++) {
        const float* row = image + frame * width;
        if (row[0] > levels::SILENT_DB || row[width / 2] > levels::SILENT_DB) {
            total += row[index % width];
            heard++;
        }
    }
    cells[index] = 2 * heard >= cell_frames ? total / heard : INF;
}

// Turns a float's bits into an integer that sorts as the float does, and back.
__device__ int in_order(int bits) { return bits < 0 ? bits ^ 0x7fffffff : bits; }

// The value of the wanted rank is found by bisection, which needs no room to sort in.
KERNEL lower_quartile(i64 threads, float* floors, const float* cells, const Tile* tiles, i64 width, float bias_db) {
    THREAD(index);
    const Tile tile = tiles[index / width];
    i64 heard = 0, low = in_order(__float_as_int(-INF)), high = in_order(__float_as_int(INF));
    for (i64 cell = tile.first_cell; cell < tile.stop_cell; cell++) heard += cells[cell * width] < INF;
    const float* column = cells + index % width;
    while (low < high) {
        const int middle = (int)((low + high) >> 1);
        int under = 0;
        for (i64 cell = tile.first_cell; cell < tile.stop_cell; cell++)
            under += in_order(__float_as_int(column[cell * width])) <= middle;
        if (under > heard / 4) high = middle;
        else low = (i64)middle + 1;
    }
    floors[index] = __int_as_float(in_order((int)low)) + bias_db;
}

__device__ float blurred_along(const float* row, i64 column, i64 width, const float* taps) {
    float total = taps[0] * row[column];
#pragma unroll
    for (int step = 1; step <= blur::RADIUS; step++)
        total += taps[step] * (row[most<i64>(column - step, 0)] + row[least(column + step, width - 1)]);
    return total;
}

// Blurs the first `width` columns of each tile's own rows, less its floor, into `(tiles, height, width)`.
KERNEL blur_tiles(i64 threads, float* out, const float* image, const float* floors, i64 pitch, const Tile* tiles,
                  i64 height, i64 width, const float* taps) {
    THREAD(index);
    const i64 strips = (height + BLUR_ROWS - 1) / BLUR_ROWS, column = index % width;
    const i64 number = index / width / strips, first = index / width % strips * BLUR_ROWS;
    const Tile tile = tiles[number];
    const float floor = floors ? blurred_along(floors + tile.floor * pitch, column, width, taps) : 0.0f;
    float lines[BLUR_ROWS + 2 * blur::RADIUS];
#pragma unroll
    for (int i = 0; i < BLUR_ROWS + 2 * blur::RADIUS; i++) {
        const i64 row = tile.row + clamp<i64>(tile.behind + first + i - blur::RADIUS, 0, tile.rows - 1);
        lines[i] = blurred_along(image + row * pitch, column, width, taps);
    }
#pragma unroll
    for (int i = 0; i < BLUR_ROWS; i++) {
        float total = taps[0] * lines[i + blur::RADIUS];
#pragma unroll
        for (int step = 1; step <= blur::RADIUS; step++)
            total += taps[step] * (lines[i + blur::RADIUS - step] + lines[i + blur::RADIUS + step]);
        if (first + i < height)
            out[(number * height + first + i) * width + column] = first + i < tile.length ? total - floor : -INF;
    }
}

// A thread for each row of `(tiles, height, width)`.
KERNEL find_runs(i64 threads, i64* ends, double* rows, const float* images, const Tile* tiles, i64 height, i64 width,
                 float threshold) {
    THREAD(index);
    if (found_none(index, ends, rows)) return;
    double* run = own_rows(index, ends, rows, regions::FIELDS);
    const float* line = images + index * width;
    const i64 frame = tiles[index / height].frame + index % height;
    i64 count = 0;
    for (i64 column = 0; column < width; column++) {
        if (!(line[column] > threshold)) continue;
        const i64 first = column;
        float peak = line[column];
        for (; column < width && line[column] > threshold; column++) peak = most(peak, line[column]);
        count++;
        if (!rows) continue;
        run[regions::FIRST_ROW] = frame, run[regions::STOP_ROW] = frame + 1;
        run[regions::FIRST_COLUMN] = first, run[regions::STOP_COLUMN] = column;
        run[regions::AREA] = column - first, run[regions::PEAK] = peak;
        run += regions::FIELDS;
    }
    if (!rows) ends[index] = count;
}
