import { S3Client } from '@aws-sdk/client-s3';
import { describeError } from '../../core/base/errors.ts';
import { SUPPLIED_CATALOG_KEY } from '../../core/store/catalog.ts';
import { s3Bucket } from '../../infra/aws/bucket.ts';
import { connect } from '../deployment/connect.ts';
import type { DeploymentOptions } from '../deployment/options.ts';
import { outputOf } from '../deployment/stack.ts';
import { findTarget } from '../deployment/target.ts';
import { printDiagnostics } from '../diagnostics.ts';
import { EXIT, RefusedInput } from '../errors.ts';
import { loadCatalogFile } from '../input/catalog.ts';
import type { OutputOptions } from '../options.ts';
import { printJson, printLines } from '../terminal.ts';

export interface UploadFlags extends DeploymentOptions, OutputOptions {
  readonly bucket?: string;
}

interface Destination {
  readonly bucket: string;
  readonly region?: string;
  readonly profile?: string;
}

export async function uploadCatalog(file: string, flags: UploadFlags): Promise<void> {
  const catalog = await loadCatalogFile(file);
  const { region, pricedAt } = catalog;
  const { bucket, profile, region: wanted = region } = await findDestination(flags);
  if (wanted !== region) {
    const fix = `write another with \`tenon catalog export --region ${wanted}\`.`;
    throw new RefusedInput(`${file} is the catalog of ${region}, not ${wanted}`, fix);
  }
  try {
    // S3 refuses a request sent to another region than the bucket's, which catches the rest of the wrong catalogs.
    await s3Bucket(new S3Client({ region, profile }), bucket).put(SUPPLIED_CATALOG_KEY, [JSON.stringify(catalog)]);
  } catch (error) {
    const fix = `check that the bucket is in ${region}, as the catalog is, and that you may call s3:PutObject on it.`;
    printDiagnostics([{ severity: 'error', summary: `cannot upload to ${bucket}`, cause: describeError(error), fix }]);
    process.exitCode = EXIT.failed;
    return;
  }
  if (flags.output === 'json') printJson({ bucket, region, pricedAt });
  else printLines([`Uploaded the prices of ${pricedAt} to ${bucket}. The stack reads them within an hour.`]);
}

async function findDestination({ bucket, ...flags }: UploadFlags): Promise<Destination> {
  if (bucket !== undefined) return { ...(flags.context || flags.cluster ? findTarget(flags) : flags), bucket };
  const deployment = await connect(flags);
  return { ...deployment.aws, bucket: outputOf(deployment, 'BucketName') };
}
