/** The T families, whose price grows with their memory. */

import type { Machine, Network, Processor } from './machine.ts';

const SIZES: readonly (readonly [name: string, vcpus: number, gibibytes: number, network: Network])[] = [
  ['nano', 2, 0.5, [2, 2]],
  ['micro', 2, 1, [2, 2]],
  ['small', 2, 2, [3, 4]],
  ['medium', 2, 4, [3, 6]],
  ['large', 2, 8, [3, 12]],
  ['xlarge', 4, 16, [4, 15]],
  ['2xlarge', 8, 32, [4, 15]],
];

const FAMILIES: readonly (readonly [name: string, processor: Processor, pricePerGibibyte: number])[] = [
  ['t3', { maker: 'Intel', ghz: 2.5 }, 0.0104],
  ['t3a', { maker: 'AMD', ghz: 2.2 }, 0.0094],
  ['t4g', { maker: 'AWS', ghz: 2.5 }, 0.0084],
];

const IRREGULAR_NETWORKS: Readonly<Record<string, Network>> = { 't3a.small': [2, 4] };

export function burstableMachines(): Machine[] {
  return FAMILIES.flatMap(([family, processor, pricePerGibibyte]) =>
    SIZES.map(([size, vcpus, gibibytes, network]) => ({
      name: `${family}.${size}`,
      processor,
      vcpus,
      gibibytes,
      network: IRREGULAR_NETWORKS[`${family}.${size}`] ?? network,
      encrypts: false,
      price: gibibytes * pricePerGibibyte,
      burstable: true,
    })),
  );
}
