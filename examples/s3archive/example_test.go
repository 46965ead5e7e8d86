package s3archive_test

import (
	"context"
	"log"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/sonarview-go/sonarsign/examples/s3archive"
	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

func ExampleNew() {
	// This reads AWS_REGION, AWS_ENDPOINT_URL and the credentials, as every tool of Amazon's does.
	settings, err := config.LoadDefaultConfig(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	opts := &inbox.Options{Archive: s3archive.New(s3.NewFromConfig(settings), "my-bucket", "contracts")}
	_ = opts // Pass it to inbox.New.
}
