/** Turns a zod schema into the structural subset of OpenAPI that a CRD may hold. */

import * as z from 'zod';

type JsonSchema = z.core.JSONSchema.JSONSchema;

export function toOpenApi(schema: z.ZodType): JsonSchema {
  // As input, a field with a default is not required, and the default is what the API server has to fill in.
  return structural(z.toJSONSchema(schema, { target: 'openapi-3.0', io: 'input' }));
}

function structural({ properties, items, additionalProperties, ...rest }: JsonSchema): JsonSchema {
  const node: JsonSchema = { ...rest };
  if (node['x-kubernetes-int-or-string']) node.anyOf = [{ type: 'integer' }, { type: 'string' }];
  if (node.type === 'integer') node.format = 'int64';
  if (node.minimum === Number.MIN_SAFE_INTEGER) delete node.minimum;
  if (node.maximum === Number.MAX_SAFE_INTEGER) delete node.maximum;
  if (isSchema(items)) node.items = structural(items);
  if (properties) {
    node.properties = Object.fromEntries(
      Object.entries(properties).map(([name, field]) => [name, isSchema(field) ? structural(field) : field]),
    );
    // A CRD cannot have both properties and additionalProperties.
    if (additionalProperties) node['x-kubernetes-preserve-unknown-fields'] = true;
  } else if (isSchema(additionalProperties)) {
    node.additionalProperties = structural(additionalProperties);
  }
  return node;
}

function isSchema(value: JsonSchema['items']): value is JsonSchema {
  return typeof value === 'object' && !Array.isArray(value);
}
