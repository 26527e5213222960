// Each of `runs` is the address of some samples and how many frames they hold, and takes `run_rows` rows.
KERNEL window_frames(i64 threads, float* frames, i64 first_row, const i64* runs, i64 run_rows, i64 stride, i64 hop,
                     const float* window, i64 n_fft) {
    THREAD(index);
    const i64 row = first_row + index / n_fft, i = index % n_fft, frame = row % run_rows;
    const i64* run = runs + 2 * (row / run_rows);
    frames[index] = frame < run[1] ? (float)((const T*)run[0])[(frame * hop + i) * stride] * window[i] : 0.0f;
}

KERNEL band_power(i64 threads, float* out, const float* spectra, i64 all_bins, i64 low, i64 width, int in_decibels,
                  float floor_db) {
    THREAD(index);
    const float* z = spectra + 2 * (index / width * all_bins + low + index % width);
    const float power = z[0] * z[0] + z[1] * z[1];
    out[index] = in_decibels ? to_decibels(power, floor_db) : power;
}
