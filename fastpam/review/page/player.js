// Plays the band and the time of a view, slowed down as far as it takes to hear it.
import { ask } from "./api.js";
import { toast } from "./dom.js";
import { display } from "./spectrogram.js";

const AUDIBLE_HZ = 16e3;
let audio, playing;

/** `moved` gets the time at the cursor for each frame of the screen, and null at the end. */
export async function play(view, pitch_hz, moved) {
  const slowed = +display.slowed.value || [1, 2, 4, 8, 16].find((times) => pitch_hz / times <= AUDIBLE_HZ) || 32;
  stop();
  const mine = (playing = {});
  audio ??= new AudioContext();
  try {
    const buffer = await audio.decodeAudioData(await (await ask("sound", { ...view, slowed })).arrayBuffer());
    if (playing !== mine) return;
    mine.source = new AudioBufferSourceNode(audio, { buffer });
  } catch (error) {
    stop();
    return toast(error.message, true);
  }
  mine.source.connect(audio.destination);
  mine.source.onended = () => playing === mine && stop();
  mine.source.start();
  if (slowed > 1) toast(`Playing at 1/${slowed} speed`);
  const began = audio.currentTime + (audio.outputLatency ?? 0);
  (function follow() {
    if (playing !== mine) return moved(null);
    moved(view.start_s + Math.max(audio.currentTime - began, 0) / slowed);
    requestAnimationFrame(follow);
  })();
}

/** Whether there was anything to stop. */
export function stop() {
  const stopped = playing;
  playing = null;
  stopped?.source?.stop();
  return Boolean(stopped);
}
