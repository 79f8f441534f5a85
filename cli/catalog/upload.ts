import { S3Client } from '@aws-sdk/client-s3';
import { SUPPLIED_CATALOG_KEY } from '../../core/capacity/files.ts';
import { describeError } from '../../core/ports/runtime.ts';
import { s3Bucket } from '../../infra/aws/bucket.ts';
import { printDiagnostics } from '../diagnostics.ts';
import { EXIT } from '../errors.ts';
import { loadCatalogFile } from '../input/catalog.ts';
import type { AccessOptions } from '../options.ts';
import { printLines } from '../terminal.ts';

export interface UploadFlags extends Pick<AccessOptions, 'profile'> {
  readonly bucket: string;
}

export async function uploadCatalog(file: string, { bucket, profile }: UploadFlags): Promise<void> {
  const catalog = await loadCatalogFile(file);
  // S3 refuses a request sent to another region than the bucket's, which catches a catalog of the wrong region.
  const client = new S3Client({ region: catalog.region, profile });
  try {
    await s3Bucket(client, bucket).put(SUPPLIED_CATALOG_KEY, [JSON.stringify(catalog)]);
    printLines([`Uploaded the prices of ${catalog.pricedAt} to ${bucket}. The stack reads them within an hour.`]);
  } catch (error) {
    const fix = `Check that the bucket is in ${catalog.region}, as the catalog is, and that you may call s3:PutObject on it.`;
    printDiagnostics([{ severity: 'error', summary: `cannot upload to ${bucket}`, cause: describeError(error), fix }]);
    process.exitCode = EXIT.failed;
  }
}
