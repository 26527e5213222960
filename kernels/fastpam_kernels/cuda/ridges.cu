// A block for each image. Its threads share out the bins and step through the frames together.
// `work` is zeros, `(images, 2, width + 4)`; `reached` is zeros, `(images, width)`.
KERNEL tonal_bins(i64 threads, int* reached, float* work, const float* images, i64 frames, i64 width, float toll,
                  float enough) {
    const i64 number = blockIdx.x;
    for (i64 frame = 0; frame < frames; frame++) {
        const float* row = images + (number * frames + frame) * width;
        const float* before = work + (2 * number + frame % 2) * (width + 4);
        float* now = work + (2 * number + 1 - frame % 2) * (width + 4) + 2;
        for (i64 i = threadIdx.x; i < width; i += blockDim.x) {
            const float near = most(most(before[i + 1], before[i + 3]), before[i + 2]);
            const float best = most(near, most(before[i], before[i + 4]) - toll / 2);
            now[i] = clamp(best + row[i] - toll, 0.0f, 2 * enough);
            if (row[i] > toll && now[i] >= enough) reached[number * width + i] = 1;
        }
        __syncthreads();
    }
}

KERNEL reached_range(i64 threads, i64* ranges, const int* reached, i64 width) {
    THREAD(index);
    i64 low = 0, high = 0;
    for (i64 i = 0; i < width; i++) {
        if (!reached[index * width + i]) continue;
        if (!high) low = i;
        high = i + 1;
    }
    ranges[2 * index] = low, ranges[2 * index + 1] = high;
}

__device__ double vertex(double below, double peak, double above) {
    const double bend = below - 2 * peak + above;
    return bend < 0 ? 0.5 * (below - above) / bend : 0.0;
}

__device__ double log_chance(double logit) { return -log1p(exp(-logit)); }

__device__ double contrast(const float* row, const float* floor, i64 width, double position) {
    const i64 k = llrint(position);
    if (k < 4 || k + 4 >= width || !(floor[k] < INF)) return 0;
    double beside = 0;
    for (int step = 3; step <= 4; step++)
        beside += most(row[k - step] - floor[k - step], -8.0f) / 4.0 + most(row[k + step] - floor[k + step], -8.0f) / 4.0;
    return clamp(most(row[k] - floor[k], -8.0f) - beside, -15.0, 20.0);
}

__device__ void measure(double* point, const float* row, const float* floor, i64 width, i64 first_bin, i64 n_fft) {
    using namespace ridges;
    i64 column = clamp<i64>(llrint(point[BIN]) - first_bin, 1, width - 2);
    if (most(row[column - 1], row[column + 1]) > row[column])
        column = clamp<i64>(column + (row[column + 1] > row[column - 1] ? 1 : -1), 1, width - 2);
    point[SNR] = clamp(row[column] - floor[column], -10.0f, 100.0f);
    if (row[column] >= most(row[column - 1], row[column + 1])) {
        const double shift = first_bin + column + vertex(row[column - 1], row[column], row[column + 1]) - point[BIN];
        if (fabs(shift) < 0.8) point[BIN] += clamp((point[SNR] - 6) / 12, 0.0, 1.0) * shift;
    }
    for (int part = 2; part <= 3; part++) {
        const i64 under = clamp<i64>(llrint(point[BIN] / part) - first_bin, 0, width - 1);
        point[part == 2 ? OVER_HALF : OVER_THIRD] = point[SNR] - clamp(row[under] - floor[under], -3.0f, 100.0f);
    }
    if (point[BIN] > FOLDS_FROM * n_fft) point[FOLDED] = contrast(row, floor, width, (n_fft - point[BIN]) / 2 - first_bin);
    const double probes[] = PROBES;
    for (int probe = 0; probe < FIELDS - CONTRAST; probe++)
        point[CONTRAST + probe] = contrast(row, floor, width, point[BIN] * probes[probe] - first_bin);
}

__device__ void compare(double* points, i64 count) {
    using namespace ridges;
    for (double* point = points; point < points + count * FIELDS; point += FIELDS) {
        i64 multiples = 0;
        for (const double* other = points; other < points + count * FIELDS; other += FIELDS) {
            if (fabs(point[BIN] - other[BIN]) < RIVAL_BINS && other[CHANCE] > point[CHANCE]) point[RIVALLED] = 1;
            const double number = rint(point[BIN] / other[BIN]);
            if (1 < number && number <= HIGHEST_MULTIPLE && fabs(point[BIN] - number * other[BIN]) < 1 + 0.4 * number)
                multiples |= 1LL << (int)number;
        }
        point[MULTIPLE_OF] = multiples;
    }
}

// A thread for each of a tile's own frames. `output` is `(tiles, planes, block_rows, block_columns)`.
KERNEL find_points(i64 threads, i64* ends, double* rows, const float* output, i64 planes, i64 block_rows,
                   i64 block_columns, const i64* ranges, float level, const float* image, const float* floors,
                   i64 width, const Tile* tiles, i64 height, i64 margin, i64 first_bin, i64 n_fft) {
    using namespace ridges;
    THREAD(index);
    const i64 number = index / height, own = index % height, frame = margin + own, plane = block_rows * block_columns;
    const Tile tile = tiles[number];
    if (own >= tile.length || found_none(index, ends, rows)) return;
    const i64 low = ranges[2 * number], high = least(ranges[2 * number + 1], block_columns * BLOCK);
    const float* blocks = output + number * planes * plane + frame / BLOCK * block_columns;
    const float* logits = blocks + frame % BLOCK * BLOCK * plane;
    double* points = own_rows(index, ends, rows, FIELDS);
    float below = -20, peak = -20;
    i64 count = 0;
    for (i64 next = low; next <= high; next++) {
        const float above = next < high ? logits[next % BLOCK * plane + next / BLOCK] : -20.0f;
        if (next > low && peak > level && peak > below && peak >= above) {
            if (rows) {
                const i64 column = next - 1, quarter = frame % BLOCK / CELL * (BLOCK / CELL) + column % BLOCK / CELL;
                double* point = points + count * FIELDS;
                point[FRAME] = tile.frame + own;
                point[BIN] = first_bin + column + vertex(log_chance(below), log_chance(peak), log_chance(above));
                point[CHANCE] = exp(log_chance(peak));
                point[SLOPE] = sinh(clamp<double>(blocks[(BLOCK * BLOCK + quarter) * plane + column / BLOCK], -4, 4));
                const float* row = image + (tile.row + tile.behind + own) * width;
                measure(point, row, floors + tile.floor * width, width, first_bin, n_fft);
            }
            count++;
        }
        below = peak, peak = above;
    }
    if (rows) compare(points, count);
    else ends[index] = count;
}
