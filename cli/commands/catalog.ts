import type { Command } from 'commander';
import type { ExportFlags } from '../catalog/export.ts';
import type { UploadFlags } from '../catalog/upload.ts';
import { examples, profileOption, regionOption } from '../options.ts';

export function register(program: Command): void {
  const catalog = program
    .command('catalog')
    .summary("export a region's instance types and prices, or upload them")
    .addHelpText(
      'after',
      examples(
        ["Save today's types and prices", 'tenon catalog export --region eu-west-1 catalog.json'],
        ['Plan with them', 'tenon plan -f manifests/ --catalog catalog.json'],
        ['Give them to a stack that cannot reach the Pricing API', 'tenon catalog upload catalog.json --bucket NAME'],
      ),
    );

  catalog
    .command('export')
    .description('Read instance types, zones and prices from AWS, and write the file that --catalog takes.')
    .argument('[file]', 'where to write; standard output if left out')
    .addOption(regionOption())
    .addOption(profileOption())
    .option('--estimate', 'where AWS gives no prices, use estimates from the bundled table instead of failing')
    .action(async (file: string | undefined, flags: ExportFlags) => {
      const { exportCatalog } = await import('../catalog/export.ts');
      await exportCatalog(file, flags);
    });

  catalog
    .command('upload')
    .description("Put a catalog file in a stack's bucket, as its on-demand prices in place of the Pricing API's.")
    .argument('<file>', 'a file from `tenon catalog export`')
    .requiredOption('--bucket <name>', "the stack's bucket, in the catalog's region")
    .addOption(profileOption())
    .action(async (file: string, flags: UploadFlags) => {
      const { uploadCatalog } = await import('../catalog/upload.ts');
      await uploadCatalog(file, flags);
    });
}
