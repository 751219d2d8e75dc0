# Does any arm beat 20%? A complete test with httr and jsonlite.
# Run it beside `murphy.key`, against a running server: Rscript examples/threshold.R [URL]

url <- c(commandArgs(trailingOnly = TRUE), "http://127.0.0.1:8000")[1]
key <- Sys.getenv("MURPHY_KEY")
if (key == "") key <- readLines("murphy.key", n = 1, warn = FALSE)

rates <- c(a = 0.1, b = 0.15, c = 0.4)

# Replace this with a real measurement.
observe <- function(arm) rbinom(1, 1, rates[[arm]])

post_json <- function(path, body = NULL) {
  response <- httr::POST(
    paste0(url, "/v1", path),
    httr::add_headers(Authorization = paste("Bearer", key)),
    httr::content_type_json(),
    httr::timeout(60),
    # Without `digits`, jsonlite rounds numbers to four decimals.
    body = jsonlite::toJSON(body, auto_unbox = TRUE, digits = NA)
  )
  text <- httr::content(response, "text", encoding = "UTF-8")
  if (httr::http_error(response)) stop(text, call. = FALSE)
  jsonlite::parse_json(text)
}

test <- post_json("/tests", list(
  question = list(type = "threshold", of = "max", threshold = 0.2),
  arms = as.list(names(rates)) # a list stays an array even with one arm
))
next_path <- paste0("/tests/", test$id, "/next")

# Double brackets, since `$assignment` would also match a longer name.
step <- post_json(next_path)
while (!is.null(step[["assignment"]])) {
  outcome <- list(assignment = step[["assignment"]], value = observe(step$arm))
  step <- post_json(next_path, list(outcome = outcome))
}
if (is.null(step$decision)) {
  writeLines(sprintf("No verdict yet: the test is %s.", step$status))
} else {
  writeLines(step$decision$summary)
}
