// Package s3archive is an [inbox.Archive] in a bucket of Amazon S3, or of any server that
// speaks its protocol. This module is not published, so copy this file into your service.
//
// The credentials need s3:PutObject and s3:GetObject. Give them s3:ListBucket too: without
// it, Amazon answers "access denied" for a missing PDF, and Sync does not fetch it again.
package s3archive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

// New returns an archive that keeps each PDF as an object in a bucket, which must exist.
// folder is the start of each object's key, such as "contracts", and may be empty.
func New(client *s3.Client, bucket, folder string) inbox.Archive {
	return &archive{client: client, bucket: bucket, folder: folder}
}

type archive struct {
	client         *s3.Client
	bucket, folder string
}

func (a *archive) key(name string) *string { return aws.String(path.Join(a.folder, name)) }

// Put makes one request, so the object appears whole or not at all, and a crash leaves no parts.
func (a *archive) Put(ctx context.Context, name string, pdf io.ReadSeeker) error {
	_, err := a.client.PutObject(ctx, &s3.PutObjectInput{
		Bucket: &a.bucket, Key: a.key(name), Body: pdf, ContentType: aws.String("application/pdf"),
	})
	return err
}

// Open gives fs.ErrNotExist for a missing object alone, which tells the inbox to fetch the
// PDF again. An outage or a wrong bucket must not pass for that.
func (a *archive) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	object, err := a.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &a.bucket, Key: a.key(name)})
	if _, missing := errors.AsType[*types.NoSuchKey](err); missing {
		return nil, fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	}
	if err != nil {
		return nil, err
	}
	return object.Body, nil
}
