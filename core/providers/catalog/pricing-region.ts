/** The region whose Pricing API endpoint serves this one. GovCloud and the isolated partitions have none. */
export function pricingRegionOf(region: string): string | undefined {
  if (/^(us-gov|eusc)-|-iso/.test(region)) return undefined;
  if (region.startsWith('cn-')) return 'cn-northwest-1';
  if (region.startsWith('ap-')) return 'ap-south-1';
  return region.startsWith('eu-') ? 'eu-central-1' : 'us-east-1';
}
