/** Suggests the word that a misspelt one stands for. */

import { distance } from 'fastest-levenshtein';
import { closestWord } from '../../core/base/spelling.ts';

/**
 * The known word that `word` is surely a slip for. This is stricter than a suggestion, because Kubernetes has
 * many fields that tenon does not read: `volumeMode` is not `volumeName`, nor `iscsi` `csi`.
 */
export function nearMiss(word: string, known: readonly string[]): string | undefined {
  const meant = closestWord(word, known);
  return meant && distance(word.toLowerCase(), meant.toLowerCase()) <= (word.length > 5 ? 2 : 1) ? meant : undefined;
}
