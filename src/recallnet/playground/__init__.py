"""The browser playground: a JSON API over the library, and pages that only draw and send."""
