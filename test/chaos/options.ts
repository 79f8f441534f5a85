import { availableParallelism } from 'node:os';
import { InvalidArgumentError, Option } from 'commander';

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

export const jobsOption = (): Option =>
  new Option('--jobs <number>', 'threads to run seeds on')
    .argParser(wholeNumber(1, 256))
    .default(availableParallelism());
