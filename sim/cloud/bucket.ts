import type { Bucket } from '../../core/ports/runtime.ts';

/** S3. */
export class FakeBucket implements Bucket {
  readonly objects = new Map<string, string>();

  async put(key: string, text: Iterable<string>): Promise<void> {
    this.objects.set(key, [...text].join(''));
  }

  async get(key: string): Promise<string | undefined> {
    return this.objects.get(key);
  }
}
