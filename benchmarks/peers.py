"""The same work done with other libraries, each on one thread and as well as it allows."""

import functools
import warnings

import cv2
import librosa
import maad.rois
import maad.sound
import numpy as np
import scipy.signal
import soundfile
import timm
import torch

N_FFT, HOP, BAND_HZ, WINDOW_S = 1024, 512, (20_000, 90_000), 3.0
SEED, GROW, RANGE_DB, MIN_AREA, MERGED_S = 0.68, 0.57, 60, 4_000, 0.4

torch.set_num_threads(1)
cv2.setNumThreads(1)
warnings.filterwarnings("ignore", category=FutureWarning, module="maad")


def scipy_spectrogram(samples, n_fft=N_FFT):
    return scipy.signal.spectrogram(samples, window="hann", nperseg=n_fft, noverlap=n_fft // 2, detrend=False)[2]


def librosa_spectrogram(samples):
    spectrum = librosa.stft(samples, n_fft=N_FFT, hop_length=HOP, center=False)
    return librosa.util.abs2(spectrum)


def torch_spectrogram(samples):
    window = torch.hann_window(N_FFT)
    spectrum = torch.stft(torch.from_numpy(samples), N_FFT, HOP, window=window, center=False, return_complex=True)
    return spectrum.real.square() + spectrum.imag.square()


def paper_windows(path, n_fft=N_FFT, band_hz=BAND_HZ):
    """The beluga paper's 3 s windows, every 1.5 s, with the rows of a spectrogram that lie in its band."""
    rate = soundfile.info(path).samplerate
    size, rows = int(WINDOW_S * rate), slice(*(round(min(hz, rate / 2) * n_fft / rate) for hz in band_hz))
    for window in soundfile.blocks(path, size, overlap=size // 2, dtype="int16"):
        yield window.astype(np.float32), rate, rows


def scaled(power):
    """dB down to a floor, scaled to 0..1. The paper's amplification is left out, in the peers' favour."""
    levels = np.log10(np.maximum(power, power.max() * np.float32(10 ** (-RANGE_DB / 10))))
    return (levels - levels.min()) / np.ptp(levels)


def scipy_opencv_regions(path, n_fft=N_FFT, band_hz=BAND_HZ):
    boxes = []
    for window, _, rows in paper_windows(path, n_fft, band_hz):
        image = cv2.GaussianBlur(np.ascontiguousarray(scaled(scipy_spectrogram(window, n_fft)[rows])), (9, 9), 0)
        _, labels, stats, _ = cv2.connectedComponentsWithStats((image > GROW).view(np.uint8))
        seeded = stats[np.unique(labels[image > SEED])]
        boxes.append(seeded[(seeded[:, 4] >= MIN_AREA) & (seeded[:, 0] < image.shape[1] / 2)])
    return boxes


def maad_regions(path):
    """For each window, the regions that start in its first half."""
    found = []
    for window, rate, rows in paper_windows(path):
        image = scaled(maad.sound.spectrogram(window, rate, nperseg=N_FFT, noverlap=N_FFT - HOP)[0][rows])
        mask = maad.rois.create_mask(maad.sound.smooth(image, std=1.7), "absolute", bin_h=SEED, bin_l=GROW)
        regions = maad.rois.select_rois(mask, min_roi=MIN_AREA)[1]
        found.append(regions[regions.min_x < image.shape[1] / 2] if len(regions) else regions)
    return found


@functools.cache
def resnet():
    return timm.create_model("resnet18", num_classes=5).eval().to(memory_format=torch.channels_last)


@torch.inference_mode()
def maad_resnet_calls(path):
    """ResNet-18 names the 1.5 s from each call's onset, and beside that looks for whistles in every 1.5 s."""
    rate, windows, step_s = soundfile.info(path).samplerate, maad_regions(path), WINDOW_S / 2
    onsets_s = [n * step_s + x * HOP / rate for n, regions in enumerate(windows) for x in regions.get("min_x", ())]
    calls_s = np.array(sorted(onsets_s))
    calls_s = calls_s[np.diff(calls_s, prepend=-1) > MERGED_S]
    print(f"a second: {len(calls_s) / soundfile.info(path).duration:.2f} calls of the paper's")
    excerpts = [(start_s, 70_000) for start_s in calls_s] + [(n * step_s, 20_000) for n in range(len(windows))]
    names = []
    for start_s, top_hz in excerpts:
        samples = soundfile.read(path, int(step_s * rate), int(start_s * rate), dtype="int16", fill_value=0)[0]
        power = maad.sound.spectrogram(samples.astype(np.float32), rate, nperseg=N_FFT, noverlap=N_FFT - HOP)[0]
        picture = cv2.resize(scaled(power[: top_hz * N_FFT // rate]).astype(np.float32), (224, 224))
        names.append(resnet()(torch.from_numpy(picture).expand(1, 3, -1, -1)).argmax())
    return names
