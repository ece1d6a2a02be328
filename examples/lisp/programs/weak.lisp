; A weak table attaches notes to objects without keeping them alive.

(define notes (make-weak-table))

; Each note refers to its own key. A table that held its values strongly would never let go of either.
(define (annotate name)
  (let ((object (list name)))
    (weak-set! notes object (list 'about object))
    object))

(define objects (map annotate '(a b c d e f g h i j)))
(collect)
(print "while all are in use:" (weak-count notes))

(define favourite (car objects))
(set! objects '())
(collect)
(print "with one left:" (weak-count notes) (weak-ref notes favourite 'missing))

(set! favourite #f)
(collect)
(print "with none:" (weak-count notes))

; A table that nothing else refers to is freed, even if a value refers to it and that value's key lives on.
(define key (list 'key))
(define table (make-weak-table))
(weak-set! table key (list 'kept-in table))
(weak-set! notes table 'a-table)
(collect)
(print "tables in use:" (weak-count notes))

(set! table #f)
(collect)
(print "once it is dropped:" (weak-count notes))
