/** Kubernetes' own alphabet for generated names, which spells no words. */
export const NAME_ALPHABET = 'bcdfghjklmnpqrstvwxz2456789';

export function randomText(random: Random, alphabet: string, length: number): string {
  return Array.from({ length }, () => alphabet.charAt(Math.floor(random() * alphabet.length))).join('');
}

/** From 0, inclusive, to 1. */
export type Random = () => number;
