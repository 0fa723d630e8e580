// Synthesizes the lines for CDK on a page of the manual, in a stack with a zone and a group.
// Usage: node manual.js PAGE OUTDIR
const fs = require('fs');
const cdk = require('aws-cdk-lib');

const [page, outdir] = process.argv.slice(2);
const app = new cdk.App({ outdir });
const stack = new cdk.Stack(app, 'Stack');
const zone = new cdk.aws_route53.PublicHostedZone(stack, 'Zone', { zoneName: 'example.com' });
const group = new cdk.aws_autoscaling.AutoScalingGroup(stack, 'Group', {
  vpc: new cdk.aws_ec2.Vpc(stack, 'Vpc'),
  instanceType: new cdk.aws_ec2.InstanceType('t3.micro'),
  machineImage: cdk.aws_ec2.MachineImage.latestAmazonLinux2023(),
});
const lines = fs.readFileSync(page, 'utf8').match(/```js\n(.*?)```/s)[1];
new Function('cdk', 'stack', 'zone', 'group', lines)(cdk, stack, zone, group);
app.synth();
