import { randomUUID } from 'node:crypto';

/** The real adapters run against moto when this is set, for example to `http://127.0.0.1:5000`. */
export const MOTO = process.env.TENON_MOTO_ENDPOINT;

export const motoOptions = {
  endpoint: MOTO,
  region: 'us-east-1',
  credentials: { accessKeyId: 'test', secretAccessKey: 'test' },
};

export const uniqueName = () => `contract-${randomUUID()}`;
