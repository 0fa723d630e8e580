// Usage: node cfninclude.js TEMPLATE DIR
// Passes a template through CDK's CfnInclude, into DIR/Stack.template.json.
const { App, Stack } = require('aws-cdk-lib');
const { CfnInclude } = require('aws-cdk-lib/cloudformation-include');

const [templateFile, outdir] = process.argv.slice(2);
const app = new App({ outdir, analyticsReporting: false });
new CfnInclude(new Stack(app, 'Stack'), 'Template', { templateFile });
app.synth();
