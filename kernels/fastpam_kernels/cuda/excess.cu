__device__ float held_excess(const float* row, const float* floor, i64 column) {
    return clamp(row[column] - floor[column], excess::LOWEST_DB, excess::HIGHEST_DB);
}

// `(tiles, frames, blocks)`: how far each block of bins is lifted. A last, short block is filled with its mirror image.
KERNEL block_lifts(i64 threads, float* lifts, const float* image, const float* floors, i64 width, const Tile* tiles,
                   i64 frames, i64 blocks) {
    THREAD(index);
    const Tile tile = tiles[index / blocks / frames];
    const i64 frame = index / blocks % frames, first = index % blocks * excess::BLOCK;
    if (frame >= tile.rows) return;
    const float *row = image + (tile.row + frame) * width, *floor = floors + tile.floor * width;
    float total = 0;
    for (i64 i = first; i < first + excess::BLOCK; i++) total += held_excess(row, floor, i < width ? i : 2 * width - 1 - i);
    lifts[index] = total / excess::BLOCK - excess::NOISE_DB;
}

__device__ float lift_at(const float* lifts, i64 blocks, i64 edge) {
    float total = 0, highest = -INF;
    for (i64 block = edge - 2; block < edge + 2; block++) {
        const float lift = lifts[clamp<i64>(block, 0, blocks - 1)];
        total += lift, highest = most(highest, lift);
    }
    return most((total - highest) / 3, 0.0f);
}

// `(tiles, planes, frames, out_width)`. The columns are dealt among the planes, and start at `offset` in each.
KERNEL scaled_excess(i64 threads, float* out, const float* image, const float* floors, i64 width, const Tile* tiles,
                     i64 planes, i64 frames, i64 out_width, i64 offset, i64 margin, const float* lifts, i64 blocks,
                     float levelling) {
    THREAD(index);
    const i64 line = index / out_width, number = line / frames / planes, x = index % out_width - offset;
    const Tile tile = tiles[number];
    const i64 frame = line % frames - (margin - tile.behind), column = line / frames % planes * (width / planes) + x;
    float scaled = 0;
    if (0 <= frame && frame < tile.rows && 0 <= x && x < width / planes) {
        float level = held_excess(image + (tile.row + frame) * width, floors + tile.floor * width, column);
        if (lifts) {
            const float* own = lifts + (number * frames + frame) * blocks;
            const float left = lift_at(own, blocks, column / excess::BLOCK);
            const float right = lift_at(own, blocks, column / excess::BLOCK + 1);
            level -= levelling * (left + (right - left) / excess::BLOCK * (column % excess::BLOCK));
        }
        level = most(level, excess::LOWEST_DB);
        if (level >= excess::KNEE_DB) level = excess::KNEE_DB + excess::SLOPE_OVER_KNEE * (level - excess::KNEE_DB);
        scaled = level / excess::DB_PER_UNIT;
    }
    out[index] = scaled;
}
