package frameworks

import (
	"context"
	"encoding/base64"

	aws "github.com/aws/aws-lambda-go/events"

	"github.com/sonarview-go/sonarsign/webhook"
)

// LambdaHandler serves a POST route of API Gateway v2.
type LambdaHandler = func(context.Context, aws.APIGatewayV2HTTPRequest) (aws.APIGatewayV2HTTPResponse, error)

// Lambda returns the function to pass to lambda.Start. Build v once, outside it,
// so that the cache lasts between calls.
func Lambda(v *webhook.Verifier, receiver webhook.Receiver) LambdaHandler {
	return func(ctx context.Context, r aws.APIGatewayV2HTTPRequest) (res aws.APIGatewayV2HTTPResponse, err error) {
		body := []byte(r.Body)
		if r.IsBase64Encoded {
			if body, err = base64.StdEncoding.DecodeString(r.Body); err != nil {
				return res, err
			}
		}
		reply := v.Dispatch(ctx, body, r.Headers["x-sonar-signature"], receiver)
		return aws.APIGatewayV2HTTPResponse{StatusCode: reply.StatusCode, Headers: reply.Headers}, nil
	}
}
