export const ACCOUNT = '123456789012';
const REGION = 'us-east-1';

const PSEUDO = {
  'AWS::Partition': 'aws',
  'AWS::Region': REGION,
  'AWS::AccountId': ACCOUNT,
  'AWS::URLSuffix': 'example.com',
};

export const arnOf = (service, resource) => `arn:aws:${service}:${REGION}:${ACCOUNT}:${resource}`;

const ARNS = {
  'AWS::DynamoDB::Table': (name) => arnOf('dynamodb', `table/${name}`),
  'AWS::S3::Bucket': (name) => `arn:aws:s3:::${name}`,
  'AWS::Lambda::Function': (name) => arnOf('lambda', `function:${name}`),
  'AWS::IAM::Role': (name) => `arn:aws:iam::${ACCOUNT}:role/${name}`,
  'AWS::StepFunctions::StateMachine': (name) => arnOf('states', `stateMachine:${name}`),
  'AWS::MSK::ServerlessCluster': (name) => arnOf('kafka', `cluster/${name}/abc-s1`),
};

/**
 * The template with its references filled in, as CloudFormation would. A resource is named by its own
 * properties, by `names` for its type, or else by its logical id. `names` may also give an attribute.
 */
export function resolveTemplate(template, names = {}) {
  function nameOf(id) {
    const { Type, Properties = {} } = template.Resources[id];
    return names[Type] ?? resolve(Properties.FunctionName ?? Properties.Identifier ?? Properties.Name ?? id);
  }
  const attributeOf = (id, attribute) =>
    attribute === 'ApiEndpoint'
      ? `https://${id}.example.com`
      : (ARNS[template.Resources[id].Type]?.(nameOf(id)) ?? names[attribute] ?? `${id}.${attribute}`);
  const functions = {
    Ref(id) {
      if (!template.Resources[id]) return PSEUDO[id] ?? id;
      return template.Resources[id].Type.endsWith('::StateMachine') ? attributeOf(id) : nameOf(id);
    },
    'Fn::GetAtt': ([id, attribute]) => attributeOf(id, attribute),
    'Fn::Join': ([separator, parts]) => parts.join(separator),
    'Fn::Split': ([separator, whole]) => whole.split(separator),
    'Fn::Select': ([index, list]) => list[index],
    'Fn::GetAZs': () => [`${REGION}a`, `${REGION}b`],
  };
  function resolve(value) {
    if (Array.isArray(value)) return value.map(resolve);
    if (typeof value !== 'object' || value === null) return value;
    const entries = Object.entries(value).map(([key, inner]) => [key, resolve(inner)]);
    const [key, argument] = entries[0] ?? [];
    return key in functions ? functions[key](argument) : Object.fromEntries(entries);
  }
  return resolve(template);
}
