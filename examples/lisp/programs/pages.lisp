; Renders pages of a few kilobytes, and caches the latest. Each outlives a small gen0, so the budgets matter:
;     harrow tune --config config/profiles/textbook.json -o fast.json -- harrow-lisp pages.lisp

(define (repeat text times)
  (if (= times 0) "" (string-append text (repeat text (- times 1)))))

(define menu (repeat "<li>A link to another page</li>" 40))
(define article (repeat "<p>A paragraph of the article.</p>" 80))

(define (render number)
  (string-append "<h1>Page " (number->string number) "</h1>" menu article))

(define (make-cache places)
  (define last (list ""))
  (define (grow ring places)
    (if (= places 1) ring (grow (cons "" ring) (- places 1))))
  (set-cdr! last (grow last places))
  last)

; Each new page takes the place of the oldest. Counts the bytes that are pushed out.
(define (serve cache requests evicted)
  (if (= requests 0)
      evicted
      (let ((oldest (car cache)))
        (set-car! cache (render requests))
        (serve (cdr cache) (- requests 1) (+ evicted (string-length oldest))))))

(print "evicted bytes:" (serve (make-cache 1000) 500000 0))
