import { type Random, randomText } from '../core/base/random-text.ts';

/** The least and the most, in milliseconds. */
export type Range = readonly [number, number];

/**
 * Mulberry32. Each `stream` of a seed is a sequence of its own, so that one more draw by one part of the world does
 * not change what the other parts draw.
 */
export function seededRandom(seed: number, stream = ''): Random {
  let state = 0x811c9dc5;
  for (const character of `${seed}/${stream}`) state = Math.imul(state ^ character.charCodeAt(0), 0x01000193);
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

/** A whole number in the range, both ends included. */
export function between(random: Random, [least, most]: Range): number {
  return least + Math.floor(random() * (most - least + 1));
}

export function randomHex(random: Random, length: number): string {
  return randomText(random, '0123456789abcdef', length);
}
