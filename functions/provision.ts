import { contextOf } from './context.ts';
import { provisionHandler } from './handlers.ts';
import { bucketPort } from './ports.ts';

export const handler = provisionHandler(contextOf('provision', [bucketPort]));
