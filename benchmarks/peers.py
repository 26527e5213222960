"""The same work done with other libraries, each on one thread and as well as it allows."""

import warnings

import cv2
import librosa
import maad.rois
import maad.sound
import numpy as np
import scipy.signal
import soundfile
import torch

N_FFT, HOP, BAND_HZ, WINDOW_S = 1024, 512, (20_000, 90_000), 3.0
SEED, GROW, RANGE_DB, MIN_AREA = 0.68, 0.57, 60, 4_000

torch.set_num_threads(1)
cv2.setNumThreads(1)
warnings.filterwarnings("ignore", category=FutureWarning, module="maad")


def scipy_spectrogram(samples):
    return scipy.signal.spectrogram(samples, window="hann", nperseg=N_FFT, noverlap=N_FFT - HOP, detrend=False)[2]


def librosa_spectrogram(samples):
    spectrum = librosa.stft(samples, n_fft=N_FFT, hop_length=HOP, center=False)
    return librosa.util.abs2(spectrum)


def torch_spectrogram(samples):
    window = torch.hann_window(N_FFT)
    spectrum = torch.stft(torch.from_numpy(samples), N_FFT, HOP, window=window, center=False, return_complex=True)
    return spectrum.real.square() + spectrum.imag.square()


def paper_windows(path):
    """The beluga paper's 3 s windows, every 1.5 s, with the rows of a spectrogram that lie in its band."""
    rate = soundfile.info(path).samplerate
    size, rows = int(WINDOW_S * rate), slice(*(round(min(hz, rate / 2) * N_FFT / rate) for hz in BAND_HZ))
    for window in soundfile.blocks(path, size, overlap=size // 2, dtype="int16"):
        yield window.astype(np.float32), rate, rows


def scaled(power):
    """dB down to a floor, scaled to 0..1. The paper's amplification is left out, in the peers' favour."""
    levels = np.log10(np.maximum(power, power.max() * np.float32(10 ** (-RANGE_DB / 10))))
    return (levels - levels.min()) / np.ptp(levels)


def scipy_opencv_regions(path):
    boxes = []
    for window, _, rows in paper_windows(path):
        image = cv2.GaussianBlur(np.ascontiguousarray(scaled(scipy_spectrogram(window)[rows])), (9, 9), 0)
        _, labels, stats, _ = cv2.connectedComponentsWithStats((image > GROW).view(np.uint8))
        seeded = stats[np.unique(labels[image > SEED])]
        boxes.append(seeded[(seeded[:, 4] >= MIN_AREA) & (seeded[:, 0] < image.shape[1] / 2)])
    return boxes


def maad_windows(path):
    """Each window's image, and the regions that start in its first half."""
    for window, rate, rows in paper_windows(path):
        image = scaled(maad.sound.spectrogram(window, rate, nperseg=N_FFT, noverlap=N_FFT - HOP)[0][rows])
        mask = maad.rois.create_mask(maad.sound.smooth(image, std=1.7), "absolute", bin_h=SEED, bin_l=GROW)
        regions = maad.rois.select_rois(mask, min_roi=MIN_AREA)[1]
        yield image, regions[regions.min_x < image.shape[1] / 2] if len(regions) else regions


def maad_regions(path):
    return [regions for _, regions in maad_windows(path)]
