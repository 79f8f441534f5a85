/** The EKS images that moto lacks: one for each architecture and variant, shared by every family. */

const IMAGES = ['x86_64-standard', 'x86_64-nvidia', 'x86_64-neuron', 'arm64-standard', 'arm64-nvidia'];

function idOf(image: string): string {
  return `ami-${String(IMAGES.indexOf(image) + 1).padStart(17, '0')}`;
}

/** In the format of the file that `MOTO_AMIS_PATH` names. */
export const MOTO_IMAGES = IMAGES.map((image) => ({
  ami_id: idOf(image),
  name: `amazon-eks-node-${image}`,
  description: 'An image of the lab',
  architecture: image.split('-')[0],
  owner_id: '602401143452',
  owner_alias: 'amazon',
  public: true,
  state: 'available',
  image_type: 'machine',
  virtualization_type: 'hvm',
  hypervisor: 'xen',
  root_device_name: '/dev/xvda',
  root_device_type: 'ebs',
  sriov: 'simple',
  platform: null,
}));

/** The image that one of AWS's public parameters would name. */
export function imageAt(path: string): string | undefined {
  if (!path.startsWith('/aws/service/') || !path.endsWith('/image_id')) return undefined;
  const variant = /nvidia|gpu/.test(path) ? 'nvidia' : path.includes('neuron') ? 'neuron' : 'standard';
  return idOf(`${path.includes('arm64') ? 'arm64' : 'x86_64'}-${variant}`);
}
