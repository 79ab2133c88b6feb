package persistence

import (
	"cmp"
	"io/fs"
	"net/url"
	"strconv"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/epochseal/epochseal/internal/base/awslogin"
	"github.com/epochseal/epochseal/internal/base/fault"
)

const (
	amazonEndpoint = "https://s3.amazonaws.com"
	// Stores other than Amazon's mostly have one region, and accept this name for it.
	fallbackRegion   = "us-east-1"
	credentialAdvice = awslogin.Advice
)

// s3Location is a parsed s3:// URL, completed from the environment.
type s3Location struct {
	bucket string
	prefix string // empty, or ending in a slash
	host   string
	secure bool
	region string
	lookup minio.BucketLookupType
	role   bool
}

// parseS3Location never repeats the URL in an error, since it may hold a secret.
func parseS3Location(location string, getenv func(string) string) (s3Location, error) {
	if strings.Contains(location, "@") {
		return s3Location{}, fault.Usagef("the archive's URL must not hold credentials; %s", credentialAdvice)
	}
	u, urlErr := url.Parse(location)
	if urlErr != nil || u.Fragment != "" || u.Port() != "" || s3utils.CheckValidBucketName(u.Host) != nil {
		return s3Location{}, fault.Usagef("write the archive's URL as s3://BUCKET/PREFIX, and name a store other than Amazon's with ?endpoint=https://HOST")
	}
	l := s3Location{bucket: u.Host}
	if prefix := strings.Trim(u.Path, "/"); prefix != "" {
		if !validObjectName(prefix) {
			return l, fault.Usagef("the prefix in the archive's URL has an empty, . or .. part")
		}
		l.prefix = prefix + "/"
	}
	query, err := url.ParseQuery(u.RawQuery)
	endpoint := cmp.Or(query.Get("endpoint"), getenv("AWS_ENDPOINT_URL_S3"), getenv("AWS_ENDPOINT_URL"))
	l.region = cmp.Or(query.Get("region"), getenv("AWS_REGION"), getenv("AWS_DEFAULT_REGION"))
	if endpoint != "" {
		l.region = cmp.Or(l.region, fallbackRegion)
	}
	if err != nil || !l.takeOptions(query) {
		return l, fault.Usagef("the archive's URL takes only endpoint=URL, region=NAME, path-style=true|false and credentials=role; %s", credentialAdvice)
	}
	return l, l.takeEndpoint(cmp.Or(endpoint, amazonEndpoint))
}

func (l *s3Location) takeOptions(query url.Values) (valid bool) {
	for key := range query {
		value := query.Get(key)
		switch key {
		case "endpoint", "region":
		case "path-style":
			pathStyle, err := strconv.ParseBool(value)
			if err != nil {
				return false
			}
			l.lookup = minio.BucketLookupDNS
			if pathStyle {
				l.lookup = minio.BucketLookupPath
			}
		case "credentials":
			if l.role = value == "role"; !l.role {
				return false
			}
		default:
			return false
		}
	}
	return true
}

func (l *s3Location) takeEndpoint(endpoint string) error {
	u, err := url.Parse(endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" {
		return fault.Usagef("write the S3 endpoint as https://HOST or http://HOST:PORT, without credentials or a path")
	}
	l.host, l.secure = u.Host, u.Scheme == "https"
	return nil
}

// credentials finds the credentials. It asks the machine's metadata service only if the URL has
// credentials=role.
func (l s3Location) credentials() (*credentials.Credentials, error) {
	found, err := awslogin.Find(l.role)
	if err != nil || found != nil {
		return found, err
	}
	return credentials.NewStatic("", "", "", credentials.SignatureAnonymous), nil
}

func validObjectName(name string) bool { return fs.ValidPath(name) && name != "." }
